"""Recognises what stands in front of content: robot checks, sign-in forms and script shells.

Only a short page can be one, so an article about sign-in forms or CAPTCHAs is read like any other.
"""

import re

from deskhand.documents.conversion import ParsedDocument
from deskhand.web import failures
from deskhand.web.address import Address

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
_FORM_WORDS = _any(
    _SIGN_IN.pattern,
    _PASSWORD.pattern,
    r"e-?mail(?: address)?|user ?name|remember me|forgot(?: your)?|логин|забыли|запомнить меня",
)
_ACCOUNT = _any(
    _SIGN_IN.pattern,
    _PASSWORD.pattern,
    r"account|credentials|sign up|e-?mail|аккаунт|your details|authori[sz]ed",
)
_SMALL_PRINT = _any(
    r"©|^v(?:ersion )?[\d.]+$|terms of (?:service|use)|privacy policy|^(?:having )?trouble\b",
)
_LOADING = (
    r"loading|please wait|one moment|redirecting|initiali[sz]ing|(?:идёт |идет )?загрузка|"
    r"подождите|wird geladen|lädt|cargando|carregando|chargement|caricamento|đang tải|"
    r"กำลังโหลด|(?:正在)?加载中?|読み込み中|로딩 ?중"
)
# Each of these is a whole line. "Loading bay closed today." is news, and so is a price.
_WAITING = _any(
    rf"\W*(?:(?:{_LOADING})\W*)+(?:\d+ ?%)?",
    rf"\W*(?:{_LOADING})\D{{0,60}}(?:…|\.\.\.)",
    r"loading (?:the )?(?:app|application|page|content)\W*",
    rf"\D{{0,40}}(?:{_LOADING})\W+please wait\W*",
    r"\D*(?:enable|turn on|requires?|needs?|without|включит[еь]|เปิดใช้\S*|activ\w+|aktivieren sie)"
    r" ?javascript\D*",
    r"\D*javascript (?:is |must be )?(?:required|disabled|enabled|not available)\D*",
    r"[^{}]{0,20}(?:\{\{[^{}]*\}\}[^{}]{0,20})+",
)
_ON_EVERY_PAGE = _any(
    r"(?:©|copyright\W+(?:c\W+)?\d).*",
    r"skip to (?:main )?content",
    r"(?:we|this (?:web)?site) uses? cookies.*",
    r"an unhandled error has occurred\. reload\W*",  # Blazor's, hidden by its style sheet.
)
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)")


def check(address: Address, document: ParsedDocument, status: int) -> None:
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
        if document.has_scripts and len(text) < _NOTICE_CHARS and _is_shell(document):
            raise failures.needs_scripts(address)
    if not text.strip():
        raise failures.empty(address, status)


def is_challenge(error_page: bytes) -> bool:
    """Return whether the body of a 429 or a 503 is a robot check, and not a fault."""
    html = error_page.decode("utf-8", "replace")
    title = re.search(r"<title>([^<]{0,200})", html, re.IGNORECASE)
    names = _names(ParsedDocument(title[1], "")) if title else []
    return any(map(_CHALLENGE_TITLE.fullmatch, names)) or bool(_CHALLENGE_TEXT.search(html))


def may_be_challenge(document: ParsedDocument) -> bool:
    """Return whether a page that is known to have a CAPTCHA has nothing else to offer."""
    text = _words(document.text[:_WALL_CHARS])
    about_robots = re.search(r"(?i)\b(?:robots?|human|verif\w+|security check)\b", text)
    return bool(about_robots or _CHALLENGE_TEXT.search(text)) or not _says_more(text)


def _words(markdown: str) -> str:
    """Return the text without link targets and heading marks."""
    text = _LINK.sub(r"\1", markdown)
    return re.sub(r"(?m)^#+ ", "", text).strip()


def _names(document: ParsedDocument) -> list[str]:
    """Return what the page calls itself: the parts of its title, and its first heading."""
    heading = re.search(r"(?m)^#{1,3} (.+)", document.text)
    parts = [*_title_parts(document.title), heading[1] if heading else ""]
    return [part.strip(" .…!?*") for part in parts]


def _title_parts(title: str) -> list[str]:
    return re.split(r" [-–—|·•:‹›»]+ |: ", title)


def _is_sign_in(address: Address, document: ParsedDocument, names: list[str], text: str) -> bool:
    is_notice, says_more = len(text) < _NOTICE_CHARS, _says_more(text)
    if document.has_password_field:
        # Many shops have a sign-in box on every page, so the field alone proves nothing.
        named = any(map(_SIGN_IN.search, [*names, address.path]))
        asks = _SIGN_IN.search(text) or _PASSWORD.search(text)
        if named or text in ("", document.title):
            return True
        if asks and not says_more and not _begins_below_form(document.text):
            return True
    is_form = document.has_password_field or _PASSWORD.search(text)
    if any(map(_SIGN_IN_TITLE.fullmatch, names)) and (not says_more or (is_notice and is_form)):
        return True
    has_form_words = _SIGN_IN.search(text) and _PASSWORD_LABEL.search(text) and not says_more
    unlinked = _LINK.sub("", document.text)
    only_form = _PASSWORD.search(unlinked) and not re.search(r"\w", _FORM_WORDS.sub("", unlinked))
    is_plain_form = has_form_words and not _begins_below_form(document.text)
    return is_notice and bool(is_plain_form or only_form or _SIGN_IN_DEMAND.search(text))


def _begins_below_form(markdown: str) -> bool:
    """Return whether a sign-in box stands above the page's own heading and text."""
    above, *below = re.split(r"(?m)^#{1,2} (?=.+\n+.)", markdown, maxsplit=1)
    return bool(below and _FORM_WORDS.search(above) and not _FORM_WORDS.search(below[0]))


def _says_more(text: str) -> bool:
    """Return whether some line has a figure, or a sentence that is not about signing in."""
    for line in text.splitlines():
        is_sentence = len(line) > 40 or re.search(r"\S+ \S+ \S+\.$", line)
        is_news = len(line) > 100 or (is_sentence and not _ACCOUNT.search(line))
        if not _SMALL_PRINT.search(line) and (is_news or re.search(r"\d", line)):
            return True
    return False


def _is_shell(document: ParsedDocument) -> bool:
    """Return whether there is only a name, or a notice to wait amid headings and links."""
    names = {document.title, *_title_parts(document.title)}
    waits = has_frame = False
    for written in document.text.splitlines():
        line = _words(written).strip(" *_")
        if not line or _ON_EVERY_PAGE.fullmatch(line):
            continue
        if _WAITING.fullmatch(line):
            waits = True
        elif re.search(r"\w \w+ \w+\.$", line) or (line not in names and re.search(r"\d", line)):
            return False
        elif line not in names:
            if not written.startswith("#") and re.search(r"\w", _LINK.sub("", written)):
                return False
            has_frame = True
    return waits or not has_frame
