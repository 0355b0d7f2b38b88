"""The decks of the four-week plan."""

import pytest

from companion import InputError

pytestmark = pytest.mark.slow


def test_every_meeting_has_a_deck_with_figures_and_notes(tmp_path):
    import build_slides
    from pptx import Presentation

    build_slides.main(tmp_path)
    files = sorted(tmp_path.glob("*.pptx"))
    assert [file.name[5:7] for file in files] == [w + m for w in "1234" for m in "ab"]
    for deck in map(Presentation, map(str, files)):
        shapes = [shape for slide in deck.slides for shape in slide.shapes]
        pictures = [shape for shape in shapes if hasattr(shape, "image")]
        assert len(pictures) >= 4 and all(len(each.image.blob) > 5000 for each in pictures)
        assert all(s.left + s.width <= deck.slide_width for s in shapes)
        assert all(s.top + s.height <= deck.slide_height for s in shapes)
        assert all(len(slide.notes_slide.notes_text_frame.text) > 30 for slide in deck.slides)


@pytest.mark.parametrize(
    "line, message",
    [
        ('figure = "00_start_here: Caps Look"', "slide 1: 0 titles in 00_start_here.ipynb"),
        ('figure = "00_start_here"', "slide 1: 3 titles"),
        ('figure = "09_none: A"', 'no notebook "09_none"'),
        ('pionts = ["A"]', "slide 1: Give it"),
        ('points = "A"', "slide 1: Write the points as a list"),
        ("points = [", "mine.toml is not a list"),
    ],
)
def test_a_mistake_names_its_slide(line, message, tmp_path):
    import build_slides

    (tmp_path / "mine.toml").write_text(f'[[slide]]\ntitle = "T"\nnotes = "N"\n{line}')
    with pytest.raises(InputError, match=message):
        build_slides.build(tmp_path / "mine.toml")
