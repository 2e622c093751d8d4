"""Reading a local folder through the filter."""

from coevo_retrieval.errors import RetrievalError
from coevo_retrieval.extract import read_file
from coevo_retrieval.findings import Dropped, Haul, Passage
from coevo_retrieval.leaks import LeakFilter
from coevo_retrieval.sources import Folder


def read_folder(folder: Folder, leak_filter: LeakFilter) -> Haul:
    try:
        paths = folder.files()
    except RetrievalError as error:
        return Haul(problems=(f"{folder.name}/: {error}",))
    pages, dropped = [], []
    for path in paths:
        # Roles see addresses, and need not learn where the folder lies on the host.
        relative = path.relative_to(folder.path).as_posix()
        address = f"{folder.name}/{relative}".encode(errors="replace").decode()
        try:
            document = read_file(path)
        except RetrievalError as error:
            dropped.append(Dropped(address=address, reason=str(error), kind="unread"))
            continue
        if not folder.trusted and (reason := leak_filter.address(address) or leak_filter.document(document)):
            dropped.append(Dropped(address=address, reason=reason))
        else:
            pages.append(Passage(address=address, title=document.title, text=document.text))
    return Haul(tuple(pages), tuple(dropped), () if paths else (f"{folder.name}/: empty",))
