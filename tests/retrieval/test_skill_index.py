import os
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coevo_retrieval.errors import RetrievalError
from coevo_retrieval.skill_index import SHORTLIST, VERSION, SkillText, with_index

FARES = SkillText(
    "ferry-fares",
    "Price ferry bookings from a tariff. Use when asked for fares by route, vehicle and season.",
    "Read the bookings file. Look up each route in the tariff, add the vehicle surcharge and the peak season "
    "supplement, and write the fares to a CSV file in the output folder.",
)
PHOTOS = SkillText(
    "crop-photos",
    "Crop and resize photos to thumbnails. Use when images must fit a gallery.",
    "Read each image file, crop it around the centre, resize it, and save the result in the output folder.",
)
MENUS = SkillText(
    "cafe-menus",
    "Lay out a café menu with allergens. Use when dishes or their prices change.",
    "Group the dishes by course, and mark each allergen.",
    extra="def gluten_warning(dish): ...",
)
SKILLS = (FARES, PHOTOS, MENUS)
TASK = """You are given `/root/bookings.csv`, with 1,204 ferry bookings, and the tariff in `/root/tariff.pdf`.
Work out the fare for each booking. A vehicle pays a surcharge, and the peak season runs from June to August.
Save the result to `/root/output/fares.csv`, with the columns `id` and `fare`."""


def named(skills):
    return [(skill.name, skill) for skill in skills]


def update(file, stamp, changed):
    with_index(file, lambda index: index.update(stamp, changed))


def filled(file, skills=SKILLS):
    update(file, "first", named(skills))
    return file


def stamp(file):
    return with_index(file, lambda index: index.stamp)


def search(file, text, limit):
    return with_index(file, lambda index: index.search(text, limit))


def look_alikes(file, name):
    return with_index(file, lambda index: index.look_alikes(name))


def fitting(file, text):
    return [match.name for match in search(file, text, 5) if match.fits]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "my bänk?" / "index"


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize("text", [TASK, "price ferry bookings", "What is the fare for a van on this ferry?"])
def test_the_right_skill_fits_however_small_the_bank_or_short_the_text(file, size, text):
    assert fitting(filled(file, SKILLS[:size]), text) == ["ferry-fares"]


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize(
    "text",
    [
        "Read the sensor file, smooth the voltages, and write the result to a CSV file in the output folder.",
        "season a cast iron pan",
        "save the output file",
    ],
)
def test_none_fits_a_job_that_only_shares_some_words(file, size, text):
    matches = search(filled(file, SKILLS[:size]), text, 5)
    assert matches
    assert not any(match.fits for match in matches)


@pytest.mark.parametrize("text", ["", "the of and", "1204 3.5", "zymurgy", "\0\ud800"])
def test_a_text_with_no_term_in_common_finds_nothing(file, text):
    assert search(filled(file), text, 5) == []


@pytest.mark.parametrize(
    "text", ["\ufeffCAFÉ\r\nMENUS\r\n", "cafe\u0301\xa0menu", 'cafe" OR menu* --', "'); cafe_menu; --"]
)
def test_case_accents_endings_and_punctuation_make_no_difference(file, text):
    filled(file)
    assert search(file, text, 5) == search(file, "cafe menu", 5) != []


def test_a_script_without_spaces_is_found(file):
    skills = [SkillText("fares", "计算渡轮票价", ""), SkillText("photos", "裁剪照片", "")]
    assert fitting(filled(file, skills), "请计算这些渡轮的票价") == ["fares"]


def test_a_word_counts_most_in_the_description_and_least_in_other_files(file):
    plain = SkillText("x", "Trim hedges", "Sharpen the shears", "oil")
    fields = ["description", "body", "extra"]
    update(file, "1", [(each, replace(plain, **{each: f"{getattr(plain, each)} yew"})) for each in fields])
    assert [match.name for match in search(file, "yew", 5)] == fields
    assert [match.name for match in search(file, "yew", 2)] == fields[:2]


def test_a_rare_word_decides_among_more_skills_than_are_shortlisted(file):
    common = [SkillText(f"{number}", "ferry", "") for number in range(3 * SHORTLIST)]
    filled(file, [*common, SkillText("9999", "kayak", "")])
    assert search(file, "ferry or kayak", 1)[0].name == "9999"
    assert len(search(file, "ferry", 1000)) == len(common)


def test_look_alikes_are_a_rewording_and_a_shared_description_but_not_a_shared_subject(file):
    reworded = SkillText("ferry-prices", "Work out fares for ferry bookings by route and season.", FARES.body)
    same_label = replace(PHOTOS, name="ferry-fare", description=FARES.description)
    timetable = SkillText(
        "ferry-timetable", "Print a ferry timetable by tide.", "List the sailings of a route."
    )
    filled(file, [*SKILLS, reworded, same_label, timetable])
    assert sorted(look_alikes(file, "ferry-fares")) == ["ferry-fare", "ferry-prices"]
    assert look_alikes(file, "cafe-menus") == look_alikes(file, "unknown") == []


TEXT = st.lists(st.sampled_from(["ferry", "fares", "photo", "file", "the", "7", "é", "'"])).map(" ".join)
CHANGE = st.tuples(st.sampled_from("abc"), st.none() | st.builds(SkillText, TEXT, TEXT, TEXT, TEXT))


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(st.lists(st.lists(CHANGE, max_size=4), max_size=3), TEXT)
def test_any_history_of_updates_ranks_as_a_fresh_index_does(updates, text):
    with tempfile.TemporaryDirectory() as folder:
        old, fresh = Path(folder, "old"), Path(folder, "fresh")
        for changed in updates:
            update(old, "any", changed)
        update(fresh, "any", dict(change for changed in updates for change in changed).items())
        matches = search(old, text, 5)
        assert matches == search(fresh, text, 5)
        assert all(0 <= match.score <= 1 for match in matches)


def test_an_update_that_fails_changes_nothing(file):
    def changed():
        yield "ferry-fares", None
        raise KeyError

    with pytest.raises(KeyError):
        update(filled(file), "second", changed())
    assert (stamp(file), fitting(file, TASK)) == ("first", ["ferry-fares"])


KILLED = """
import os, pathlib, sys
from coevo_retrieval.skill_index import SkillText, with_index
file = pathlib.Path(sys.argv[1])
def changed():
    yield "ferry-fares", None
    size, number = file.stat().st_size, 0
    while file.stat().st_size == size:
        number += 1
        yield str(number), SkillText("", "", " ".join(f"{number}x{word:030}" for word in range(200)))
    os.kill(os.getpid(), 9)
with_index(file, lambda index: index.update("second", changed()))
"""


def test_a_process_killed_with_the_file_half_written_changes_nothing(file):
    filled(file)
    assert subprocess.run([sys.executable, "-c", KILLED, file], check=False).returncode == -signal.SIGKILL
    assert (stamp(file), fitting(file, TASK)) == ("first", ["ferry-fares"])


def test_many_writers_that_meet_a_damaged_file_lose_nothing(file):
    file.parent.mkdir()
    file.write_text("not a database")

    def add(number):
        update(file, str(number), [(str(number), FARES)])

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(add, range(16)))
    assert len(search(file, TASK, 100)) == 16


def outdate(file):
    with closing(sqlite3.connect(file)) as db:
        db.execute(f"PRAGMA user_version = {VERSION + 1}")


@pytest.mark.parametrize(
    "damage",
    [Path.unlink, outdate, lambda file: file.write_text("text"), lambda file: os.truncate(file, 5000)],
)
def test_a_lost_file_starts_empty(file, damage):
    damage(filled(file))
    assert (stamp(file), search(file, TASK, 5)) == (None, [])
    assert fitting(filled(file), TASK) == ["ferry-fares"]


def test_damage_to_any_page_is_met_by_filling_the_index_again(file):
    def fill_and_search(index):
        stamps.append(index.stamp)
        index.update("second", named(SKILLS))
        return index.search(TASK, 5)

    expected = search(filled(file), TASK, 5)
    sound, page = file.read_bytes(), 4096
    for start in range(0, len(sound), page):
        file.write_bytes(sound[:start] + random.Random(start).randbytes(page) + sound[start + page :])
        stamps = []
        assert with_index(file, fill_and_search) == expected
        assert stamps[-1] is None


def test_a_file_with_the_tables_of_an_earlier_release_is_filled_again(file):
    file.parent.mkdir()
    with closing(sqlite3.connect(file)) as db:
        db.executescript("CREATE TABLE state AS SELECT 'old' AS stamp, 3 AS size; PRAGMA user_version = 1;")
    assert stamp(file) is None
    assert fitting(filled(file), TASK) == ["ferry-fares"]


def test_a_file_that_cannot_be_opened_is_named(file):
    file.mkdir(parents=True)
    with pytest.raises(RetrievalError, match="index: cannot use this cache"):
        search(file, TASK, 5)


def test_importing_it_loads_no_numerical_library():
    script = "import sys, coevo_retrieval.skill_index; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_one_job_with_two_tools_looks_alike_only_under_one_name(file):
    def charts(name, tool, more):
        return SkillText(name, f"Draw bar charts with {tool}.", f"Label the axes. {more}")

    first = charts("inkplot", "inkplot", "Inkplot saves vector figures for journals, in serif fonts.")
    second = charts("webgraph", "webgraph", "Webgraph serves dashboards, with hover and zoom in a browser.")
    filled(file, [first, second, replace(second, name="inkplot-2")])
    assert look_alikes(file, "inkplot") == ["inkplot-2"]
