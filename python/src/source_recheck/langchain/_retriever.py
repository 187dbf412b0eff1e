"""Passes the documents of any retriever through the gate."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import Runnable

from .._types import Item, Ref
from ..adapter import current_async_step, current_step


def _words(text: str) -> str:
    return " ".join(text.split())


class GatedRetriever(BaseRetriever):
    """Hands out a document only if the actor may read its source, and its text still stands there.

    An index is a copy, so its hits are only hints. What is handed out is the source's own text.
    """

    retriever: Runnable[str, list[Document]]
    provider: str
    #: The key in a document's metadata that holds the id of its source, or a function that gives the id.
    source_id: str | Callable[[Document], str] = "source"
    #: Other keys of the metadata to hand on. They come from the index, and nothing checks them.
    keep_metadata: Sequence[str] = ()

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **options: object
    ) -> list[Document]:
        step = current_step()
        hits = self._hits(self.retriever.invoke(query, {"callbacks": run_manager.get_child()}, **options))
        return self._confirmed(hits, step.resolve([ref for ref, _ in hits]).items) if hits else []

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: object
    ) -> list[Document]:
        step = current_async_step()
        hits = self._hits(await self.retriever.ainvoke(query, {"callbacks": run_manager.get_child()}, **options))
        return self._confirmed(hits, (await step.resolve([ref for ref, _ in hits])).items) if hits else []

    def _hits(self, documents: Sequence[Document]) -> list[tuple[Ref, Document]]:
        with_text = [document for document in documents if document.page_content.strip()]
        return [(Ref(self.provider, self._id_of(each), quote=each.page_content), each) for each in with_text]

    def _id_of(self, document: Document) -> str:
        key = self.source_id
        found = document.metadata.get(key) if isinstance(key, str) else key(document)
        if not isinstance(found, str) or not found:
            where = f'metadata["{key}"]' if isinstance(key, str) else "the answer of `source_id`"
            raise ValueError(f"A document names no source: {where} must be its id at the provider.")
        return found

    def _confirmed(self, hits: Sequence[tuple[Ref, Document]], items: Sequence[Item]) -> list[Document]:
        # A quote is found across white space too.
        texts = {(item.id, _words(item.text)): item.text for item in items if item.text is not None}
        key = self.source_id if isinstance(self.source_id, str) else "source"
        return [
            Document(
                texts[found],
                id=hit.id,
                metadata={name: hit.metadata[name] for name in self.keep_metadata if name in hit.metadata}
                | {key: ref.id},
            )
            for ref, hit in hits
            if (found := (ref.id, _words(hit.page_content))) in texts
        ]
