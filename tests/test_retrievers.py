"""The frameworks' own retrievers and results, as they are."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import polars as pl
import pytest

import searchjudge as sj

TOPICS = ["refunds", "parking", "garden", "lockers"]
TEXT = "\n\n".join(f"The rules for {topic} are posted by the door." for topic in TOPICS)
PLACES = {topic: (start := TEXT.index(f"The rules for {topic}"), TEXT.index(".", start) + 1) for topic in TOPICS}
GOLD = {topic: [("guide.md", *place)] for topic, place in PLACES.items()}
QUESTIONS = {topic: topic for topic in TOPICS}


def vector(text):
    return [float(topic in text) for topic in TOPICS]


def langchain():
    from langchain_core.embeddings import Embeddings
    from langchain_core.vectorstores import InMemoryVectorStore
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    class Topics(Embeddings):
        def embed_query(self, text):
            return vector(text)

        def embed_documents(self, texts):
            return list(map(vector, texts))

    splitter = RecursiveCharacterTextSplitter(chunk_size=60, chunk_overlap=0, add_start_index=True)
    chunks = splitter.create_documents([TEXT], [{"source": "guide.md"}])
    retriever = InMemoryVectorStore.from_documents(chunks, Topics()).as_retriever()
    return retriever, retriever.invoke


def llama_index():
    from llama_index.core import Document, MockEmbedding, VectorStoreIndex
    from llama_index.core.node_parser import SentenceSplitter

    class Topics(MockEmbedding):
        def _get_query_embedding(self, query):
            return vector(query)

        def _get_text_embedding(self, text):
            return vector(text)

    splitter = SentenceSplitter(chunk_size=12, chunk_overlap=0, tokenizer=str.split, paragraph_separator="\n\n")
    nodes = splitter.get_nodes_from_documents([Document(text=TEXT, id_="guide.md")])
    retriever = VectorStoreIndex(nodes, embed_model=Topics(embed_dim=len(TOPICS))).as_retriever()
    return retriever, retriever.retrieve


def haystack():
    from haystack import Document
    from haystack.components.preprocessors import DocumentSplitter
    from haystack.components.retrievers.in_memory import InMemoryBM25Retriever
    from haystack.document_stores.in_memory import InMemoryDocumentStore

    store, whole = InMemoryDocumentStore(), Document(content=TEXT, meta={"file_path": "guide.md"})
    store.write_documents(DocumentSplitter(split_by="passage", split_length=1).run([whole])["documents"])
    retriever = InMemoryBM25Retriever(store)
    return retriever, lambda question: retriever.run(query=question)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")  # the frameworks' own
@pytest.mark.parametrize("framework", [langchain, llama_index, haystack])
def test_a_frameworks_retriever_and_its_results(framework, tmp_path, monkeypatch):
    monkeypatch.setenv("HAYSTACK_TELEMETRY_ENABLED", "False")
    retriever, ask = framework()
    path = tmp_path / "run.csv"
    collected = sj.collect(retriever, QUESTIONS, output=path)
    quotes = [{"query_id": topic, "quote": TEXT[start:end]} for topic, (start, end) in PLACES.items()]
    for gold in (GOLD, quotes):
        for run in (collected, path, {topic: ask(topic) for topic in TOPICS}):
            scores = sj.evaluate(gold, run, ["EvidenceRecall@1", "SpanPrecision@1"])
            assert scores["EvidenceRecall@1"] == 1
            assert scores["SpanPrecision@1"] > 0.9
    best = pl.read_csv(path).filter(query_id="garden", rank=1)
    assert best.select("source", "start").row(0) == ("guide.md", PLACES["garden"][0])


def chunk(topic):
    start, end = PLACES[topic]
    return {"source": "guide.md", "start": start, "end": end}


async def later(topic):
    await asyncio.sleep(0)
    return [chunk(topic)]


def chroma(topic):
    metadata = [chunk(topic), {"source": "other.md", "start": 0, "end": 9}]
    return {"ids": [["c1", "c2"]], "distances": [[0.1, 0.7]], "metadatas": [metadata], "documents": None}


@pytest.mark.parametrize(
    "engine", [later, chroma, lambda topic: pd.DataFrame([chunk(topic)]), lambda topic: pl.DataFrame([chunk(topic)])]
)
def test_other_shapes_of_reply(engine):
    assert sj.evaluate(GOLD, sj.collect(engine, QUESTIONS), ["SpanIoU@1"])["SpanIoU@1"] == 1
    if engine is not later:
        assert sj.evaluate(GOLD, {topic: engine(topic) for topic in TOPICS}, ["SpanIoU@1"])["SpanIoU@1"] == 1


def test_an_async_function_in_a_notebooks_running_loop():
    async def cell():
        return sj.collect(later, QUESTIONS)

    with ThreadPoolExecutor() as apart:  # the browser of other tests has a loop in this thread
        run = apart.submit(asyncio.run, cell()).result()
    assert sj.evaluate(GOLD, run, ["SpanIoU@1"])["SpanIoU@1"] == 1
