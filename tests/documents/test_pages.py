from hypothesis import given
from hypothesis import strategies as st

from deskhand.documents.conversion import convert
from deskhand.documents.pages import join_pages, split_pages
from tests.support.site import pdf


async def test_a_pdf_splits_into_its_pages_and_cannot_fake_one():
    document = await convert(pdf("Tea", "", "[Page 9]"), "", "")
    assert document.has_pages
    assert split_pages(document.text) == [(1, "Tea"), (3, "\\[Page 9]")]


@given(st.lists(st.lists(st.sampled_from(["[Page 1]", "[Page 7]", "\n", " ", "a"])).map("".join)))
def test_no_text_changes_the_numbers_of_pages(pages):
    numbers = [number for number, _ in split_pages(join_pages(pages))]
    assert numbers == [number for number, page in enumerate(pages, 1) if page.strip()]
