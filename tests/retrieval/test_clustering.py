import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coevo_retrieval.clustering import clusters

REQUESTS = [
    "Submit my expense report for March to the finance portal",
    "Please crop these photos to thumbnails and save the files",
    "Can you file the April expenses in the finance portal?",
    "Read the server logs and save the files",
    "crop 40 photos for the gallery",
    "Upload expense report 2291 to the portal",
]


def test_rewordings_of_a_job_are_grouped_and_general_words_join_nothing():
    assert clusters(REQUESTS) == [[0, 2, 5], [1, 4], [3]]


def test_requests_that_are_all_about_one_job_make_one_group():
    towns = ["Oslo", "Lima", "Perth", "Quito"]
    assert clusters([f"Book a hotel room in {town}" for town in towns]) == [[0, 1, 2, 3]]


def test_a_request_about_two_jobs_does_not_join_them():
    groups = clusters([*REQUESTS, "Crop the photos, then submit my expenses to the portal"])
    assert len(groups) == 3


@pytest.mark.parametrize(
    ("texts", "groups"),
    [([], []), (["ferry"], [[0]]), (["", "do it"], [[0], [1]]), (["", "ferry", "do it"], [[0], [1], [2]])],
)
def test_few_or_empty_requests_stand_alone(texts, groups):
    assert clusters(texts) == groups


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(st.sampled_from(REQUESTS) | st.text("ab é", max_size=8), max_size=10))
def test_each_request_is_in_one_group_whatever_their_order(texts):
    def grouped(texts):
        return sorted(sorted(texts[place] for place in group) for group in clusters(texts))

    assert sorted(place for group in clusters(texts) for place in group) == list(range(len(texts)))
    assert grouped(texts) == grouped(texts[::-1])
