"""A small BM25 retriever over the handbook, which is fiction. Its questions and quotes are model-labelled."""

import math
import re
from collections import Counter
from pathlib import Path

DOCUMENTS = sorted(Path(__file__).with_name("docs").glob("*.md"))


def words(text):
    return re.findall(r"\w+", text.lower())


def retriever(size):
    """A function from a question to chunks of `size` characters, best first."""
    texts = {path.name: path.read_text(encoding="utf-8") for path in DOCUMENTS}
    chunks = [
        {"source": name, "start": start, "text": text[start : start + size]}
        for name, text in texts.items()
        for start in range(0, len(text), size)
    ]
    counts = [Counter(words(chunk["text"])) for chunk in chunks]
    holding = Counter(word for each in counts for word in each)

    def score(asked, count):
        return sum(
            math.log(len(chunks) / holding[word]) * count[word] / (count[word] + 1.2) for word in asked if count[word]
        )

    def retrieve(question):
        order = sorted(range(len(chunks)), key=lambda at: -score(words(question), counts[at]))
        return [chunks[at] for at in order]

    return retrieve
