"""What happens to files."""

from hypothesis import strategies as st

DEBRIS = [
    b"",
    b"\xff",
    b"\0",
    b"nan",
    b"1e999",
    b"\r\n",
    *(bytes([c]) for c in b' \n:,;."#-_e07x[}'),
]


@st.composite
def damaged(draw, text):
    """The text with a stretch cut out, replaced or repeated, or with its end lost."""
    content = text.encode()
    start = draw(st.integers(0, len(content)))
    end = start + draw(st.sampled_from([0, 1, 1, 2, 9, len(content)]))
    patch = draw(st.sampled_from([*DEBRIS, content[start:end] * 2]))
    return content[:start] + patch + content[end:]
