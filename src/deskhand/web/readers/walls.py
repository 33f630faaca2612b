"""Pages that stand in front of the content: robot checks, sign-in forms and empty script shells.

Only a short page can be one, so an article about sign-in forms or CAPTCHAs is read like any other.
"""

import re

from deskhand.web import failures
from deskhand.web.address import Address
from deskhand.web.convert import Document

_WALL_CHARS = 1500
_NOTICE_CHARS = 400


def _any(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


_CHALLENGE_TITLE = _any(
    r"just a moment|attention required|access denied|access to this page has been denied",
    r"(?:403 )?forbidden|request rejected|pardon our interruption|ddos-guard|captcha",
    r"(?:robot|bot|security) (?:check(?:point)?|verification)|human verification",
    r"are you a (?:robot|human)|you have been blocked|checking your browser",
    r"вы не робот|доступ (?:ограничен|запрещ[её]н)|проверка браузера",
)
_CHALLENGE_TEXT = _any(
    r"(?:verify|verifying|confirm|prove) (?:that )?you(?: are|['’]re) (?:a human|human|not a)",
    r"checking (?:your browser|if the site connection is secure)",
    r"enable javascript and cookies to continue|unusual traffic from your",
    r"complete the (?:security check|captcha)|you have been blocked|incapsula incident id",
    r"подтвердите, что (?:вы не робот|запросы отправляли вы)|ยืนยันว่าคุณ(?:เป็นมนุษย์|ไม่ใช่)",
)
_SIGN_IN = _any(
    r"\b(?:(?:sign|log)[ -]?(?:in|on)|authentication|вход|войти|войдите|авторизация|anmelden)\b",
    r"\b(?:anmeldung|connexion|se connecter|iniciar sesión|entrar|accedi|đăng nhập)\b",
    r"เข้าสู่ระบบ|ลงชื่อเข้าใช้|登录|登入|ログイン|로그인",
)
_SIGN_IN_TITLE = _any(
    rf"(?:please )?(?:{_SIGN_IN.pattern})(?: (?:to|в) .{{1,40}}| required| page)?",
)
_SIGN_IN_DEMAND = _any(
    r"(?:please|must|need to) (?:be )?(?:sign|log)(?:ged|ed)?[ -]?in to "
    r"(?:continue|(?:view|see|access|read) this)",
    r"^(?:sign|log)[ -]?in to continue",
)
_PASSWORD = _any(
    r"passwor[dt]|пароль|รหัสผ่าน|contraseña|mot de passe|senha|密码|パスワード|비밀번호"
)
_PASSWORD_LABEL = _any(rf"(?m:^\W*(?:forgot (?:your )?|забыли )?(?:{_PASSWORD.pattern})\W*$)")
_ACCOUNT = _any(_SIGN_IN.pattern, _PASSWORD.pattern, r"account|credentials|sign up|e-?mail|аккаунт")
_PLACEHOLDER = _any(
    r"©|copyright\b",
    r"(?:loading|please wait|redirecting|загрузка|กำลังโหลด|加载中)(?:\W+[^\W\d]+){0,3}\W*$",
    r".*(?:(?:enable|turn on|requires?|needs?|without|включите|เปิดใช้\S*) ?javascript)",
    r".*javascript (?:is |must be )?(?:required|disabled|enabled|not available)",
)


def check(address: Address, document: Document, status: int) -> None:
    """Raise if the document is not the content that was asked for."""
    text = _words(document.text) if len(document.text) < 5 * _WALL_CHARS else document.text
    if document.is_html and len(text) < _WALL_CHARS:
        names = _names(document)
        if any(map(_CHALLENGE_TITLE.fullmatch, names)) or (
            len(text) < _NOTICE_CHARS and _CHALLENGE_TEXT.search(text)
        ):
            raise failures.challenged(address, status)
        if _is_sign_in(address, document, names, text):
            raise failures.needs_sign_in(address)
        if document.has_scripts and _is_shell(document.title, text):
            raise failures.needs_scripts(address)
    if not text.strip():
        raise failures.empty(address, status)


def is_challenge(error_page: bytes) -> bool:
    """Whether the body of a 429 or a 503 is a robot check, and not a fault."""
    html = error_page.decode("utf-8", "replace")
    title = re.search(r"<title>([^<]{0,200})", html, re.IGNORECASE)
    names = _names(Document(title[1], "")) if title else []
    return any(map(_CHALLENGE_TITLE.fullmatch, names)) or bool(_CHALLENGE_TEXT.search(html))


def may_be_challenge(document: Document) -> bool:
    """Whether a page that is known to have a CAPTCHA has nothing else to offer."""
    text = _words(document.text[:_WALL_CHARS])
    about_robots = re.search(r"(?i)\b(?:robots?|human|verif\w+|security check)\b", text)
    return bool(about_robots or _CHALLENGE_TEXT.search(text)) or not _says_more(text)


def _words(markdown: str) -> str:
    """Without link targets and heading marks."""
    text = re.sub(r"!?\[([^\[\]]*)\]\([^()]*\)", r"\1", markdown)
    return re.sub(r"(?m)^#+ ", "", text).strip()


def _names(document: Document) -> list[str]:
    """What the page calls itself: the parts of its title, and its first heading."""
    heading = re.search(r"(?m)^#{1,3} (.+)", document.text)
    parts = [*re.split(r" [-–—|·•:‹›»]+ |: ", document.title), heading[1] if heading else ""]
    return [part.strip(" .…!?*") for part in parts]


def _is_sign_in(address: Address, document: Document, names: list[str], text: str) -> bool:
    is_notice = len(text) < _NOTICE_CHARS
    if document.has_password_field:
        # Many shops have a sign-in box on every page, so the field alone proves nothing.
        named = any(map(_SIGN_IN.search, [*names, address.path]))
        asks = is_notice and (_SIGN_IN.search(text) or _PASSWORD.search(text))
        if named or text in ("", document.title) or (asks and not _says_more(text)):
            return True
    if any(map(_SIGN_IN_TITLE.fullmatch, names)) and (is_notice or not _says_more(text)):
        return True
    has_form_words = _SIGN_IN.search(text) and _PASSWORD_LABEL.search(text) and not _says_more(text)
    return is_notice and bool(has_form_words or _SIGN_IN_DEMAND.search(text))


def _says_more(text: str) -> bool:
    """Whether some line has a figure, or a sentence that is not about signing in."""
    for line in text.splitlines():
        is_sentence = len(line) > 40 or re.search(r"\S+ \S+ \S+\.$", line)
        is_news = len(line) > 100 or (is_sentence and not _ACCOUNT.search(line))
        if "©" not in line and (is_news or re.search(r"\d", line)):
            return True
    return False


def _is_shell(title: str, text: str) -> bool:
    lines = [line.strip(" *_") for line in text.splitlines() if line.strip()]
    return len(text) < _NOTICE_CHARS and all(
        line == title or _PLACEHOLDER.match(line) for line in lines
    )
