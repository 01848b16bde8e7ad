"""What helps people to choose tasks and labels: the table's columns, the order, and the list of labels."""

from xml.etree.ElementTree import fromstring

from tests.studio.conftest import config_of, labels_in, labels_of, real_only


def scored(site, name, *scores, version="v1", seconds=10):
    task = site.task(name, *["Dog", "Cat", "Cat"][: len(scores)], version=version, audio=name)
    task["meta"] |= {"recording": name, "duration_s": seconds}
    for item, score in zip(task["predictions"][0]["result"], scores, strict=True):
        item["score"] = score
    return task


def columns(site):
    return [{key: value for key, value in task["data"].items() if key != "audio"} for task in site.tasks]


def test_columns_follow_the_prediction_and_leave_the_teams_own_fields(site):
    own = scored(site, "b.wav", 0.5)
    own["data"] |= {"labels": "ours", "site": 4}
    site.pipe([scored(site, "a.wav", 0.9, 0.6, 0.5), own])
    assert columns(site) == [
        {"recording": "a.wav", "start": "", "labels": "Cat; Dog", "events": 3, "uncertainty": 0.5},
        {"recording": "b.wav", "start": "", "labels": "ours", "events": 1, "uncertainty": 0.33, "site": 4},
    ]
    site.pipe([scored(site, name, version="v2") for name in ("a.wav", "b.wav")])
    assert [(one["labels"], one["events"], one["uncertainty"]) for one in columns(site)] == [
        ("", 0, 0),
        ("ours", 0, 0),
    ]


def test_the_least_certain_task_is_served_first_also_on_later_nights(site):
    def served(*options, version):
        tasks = [
            scored(site, f"{version}{n}.wav", *scores, version=version) for n, scores in enumerate(found)
        ]
        site.pipe(
            [*tasks, scored(site, f"{version} long.wav", 0.1, 0.1, version=version, seconds=600)], *options
        )
        return site.stream()

    found = [(), (0.8,), (0.9, 0.6, 0.5)]
    site.create()
    assert served(version="v1") == [[], ["Dog"], ["Dog", "Cat", "Cat"], ["Dog", "Cat"]]
    expected = [["Dog", "Cat", "Cat"], ["Dog"], ["Dog", "Cat"], []]
    assert served("--order", "uncertain", version="v2") == served(version="v3") == expected
    assert served("--order", "sequential", version="v4")[:2] == [[], ["Dog"]]


def test_the_order_can_be_changed_for_tasks_that_are_there(site, proxy):
    site.add("a.wav"), site.add("b.ogg", "street.ogg"), site.add("c.flac", "breaking_glass.flac")
    site.push()
    assert site.push("--order", "uncertain", "--dry-run").out.endswith("order\tuncertain\n")
    site.push("--order", "uncertain")
    proxy.seen.clear()
    assert "nothing new" in site.push().err and proxy.writes == [] and site.counts == [1, 1, 1]
    tasks = sorted(
        site.tasks, key=lambda task: (-task["data"]["uncertainty"], task["predictions"][0]["score"])
    )
    assert tasks != site.tasks and site.stream() == [labels_of(task["predictions"][0]) for task in tasks]


def test_own_labels_and_those_found_come_first(site, mn04):
    site.add("a.ogg", "street.ogg"), site.add("b.wav")
    site.sedtool(
        "push", site.folder, "--project", site.title, *mn04, "--add-label", "Fox", "--add-label", "dog"
    )
    control = next(fromstring(site.project["label_config"]).iter("Labels"))
    assert [child.get("value") for child in control] == ["Fox", "Dog", "Speech", "Siren", None]
    site.sedtool("push", site.folder, "--project", site.title, *mn04, "--add-label", "Owl <&>")
    labels = labels_in(site.project["label_config"])
    assert labels[:5] == ["Fox", "Dog", "Speech", "Siren", "Owl <&>"] and len(labels) == 529


def test_a_label_is_added_to_a_teams_config_and_nothing_else_changes(site, proxy):
    config = config_of("Dog").replace("<Audio", "<!-- ours --><Audio")
    site.create(config)
    tasks, add = [site.task("a.wav", "Dog", "Wind")], ("--add-label", "Wind", "--add-label", "DOG")
    site.pipe(tasks)
    proxy.seen.clear()
    assert site.pipe(tasks, *add, "--dry-run").out == "label\tWind\nupdate\ta.wav\n".replace(
        "a.wav", site.url("a.wav")
    )
    assert proxy.writes == []
    site.pipe(tasks, *add)
    assert "<!-- ours -->" in site.project["label_config"] and site.stream() == [["Dog", "Wind"]]
    assert labels_in(site.project["label_config"]) == ["Dog", "Wind"]


@real_only
def test_the_table_sorts_by_its_numbers(site, server):
    site.pipe([scored(site, "a.wav", 0.5), scored(site, "b.wav", 0.1, 0.1), scored(site, "c.wav")])
    (view,) = server.api("GET", "dm/views", project=site.project["id"])
    view["data"]["ordering"] = ["-tasks:data.uncertainty"]
    server.api("PUT", f"dm/views/{view['id']}", view)
    listed = server.api("GET", "tasks", view=view["id"])["tasks"]
    assert [task["data"]["recording"] for task in listed] == ["b.wav", "a.wav", "c.wav"]
