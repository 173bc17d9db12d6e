"""Keeping each row's name from one run to the next.

Marks and adjustments are filed under these names, so a name must stay with its student when a
namesake comes or goes, and must never pass to anyone else.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from rlbook_lib.course.grading.store import Graded, Store


def with_lasting_names(new: Sequence[Graded], store: Store) -> list[Graded]:
    """Rename the new rows as earlier runs require, and add to `store.owners`."""
    sharing = Counter(PurePosixPath(each.identity.path).parent for each in new)
    named, owners = [], {}
    for each in new:
        identity, path = each.identity, PurePosixPath(each.identity.path)
        student = _name(each, store) if identity.path else identity.student
        named.append(replace(each, identity=replace(identity, student=student)))
        is_known = any(other.identity.student == student for other in store.graded)
        has_own_folder = path.parent.name and (sharing[path.parent] == 1 or "/" in student)
        if identity.site_id or (has_own_folder and not is_known):
            owners[_owner(each)] = student
    store.owners |= owners
    return named


def _owner(graded: Graded) -> str:
    """The site's id of the student, or else the file's name with that of its folder."""
    identity = graded.identity
    if identity.site_id:
        return f"{identity.site} {identity.site_id}"
    path = PurePosixPath(identity.path)
    source = Path(graded.source)
    folder = path.parent.name or (source.parent if source.is_file() else source).name
    return f"{folder}/{path.name}"


def _name(graded: Graded, store: Store) -> str:
    identity, owner = graded.identity, _owner(graded)
    if owner in store.owners:
        return store.owners[owner]
    taken = set(store.owners.values())
    if identity.site_id:
        is_taken = identity.student in taken
        return f"{identity.student} ({identity.site_id})" if is_taken else identity.student
    for other in store.graded:
        if (other.source, other.identity.path) == (graded.source, identity.path):
            return other.identity.student
    # In a later batch, cy/hw.ipynb may be the only hw.ipynb, but it is not al/hw.ipynb.
    in_folders = {name for key, name in store.owners.items() if "/" in key}
    if any(identity.student in (name, name.rpartition("/")[2]) for name in in_folders):
        return f"{owner.partition('/')[0]}/{PurePosixPath(identity.student).name}"
    return identity.student
