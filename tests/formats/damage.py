"""What happens to files."""

import json

from hypothesis import strategies as st

STRAYS = [None, True, -1, 0, 0.5, 7, 10**15, 10**400, "", "x", "nan", [], [[]], [1, [2]], {}]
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


@st.composite
def mutated(draw, text):
    """A JSON object with one value, at any depth, removed or replaced."""
    root = json.loads(text)
    parent, key = None, None
    node = root
    while isinstance(node, dict | list) and node and (parent is None or draw(st.integers(0, 4))):
        parent = node
        key = draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        node = node[key]
    if draw(st.booleans()):
        del parent[key]
    else:
        parent[key] = draw(st.sampled_from(STRAYS))
    return json.dumps(root)
