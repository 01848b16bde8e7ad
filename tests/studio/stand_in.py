"""The part of Label Studio's API that sedtool uses, in memory, for machines that have no Label Studio.

Each test that runs on it also runs on the real server, which keeps the two alike.
"""

import email
import itertools
import json
import re
import threading
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote

from tests.studio.live_server import LiveServer
from tests.studio.proxy import Reply, proxy_to

_TOKEN = "stand-in-token"


class StandIn:
    def __init__(self, root):
        self.root, self.ids, self.lock = root, itertools.count(1), threading.Lock()
        self.rows = {"projects": {}, "tasks": {}, "storages/localfiles": {}, "import/file-upload": {}}
        self.projects, self.tasks, self.storages, self.uploads = self.rows.values()
        self.files = {}

    def __call__(self, exchange):
        path, _, query = exchange.path.partition("?")
        query = dict(parse_qsl(query))
        if exchange.headers.get("Authorization") != f"Token {_TOKEN}":
            return Reply.of({"detail": "Invalid token."}, 401)
        with self.lock:
            try:
                if path.startswith("/data/"):
                    return Reply(200, self.audio(unquote(path), query))
                numbers = [int(number) for number in re.findall(r"/(\d+)", path)]
                route = re.sub(r"/\d+", "/N", path).removeprefix("/api/").rstrip("/")
                if "commit_to_project" in query:
                    return Reply.of(self.upload(*numbers, exchange))
                body = json.loads(exchange.body or "{}")
                return Reply.of(self.answer(exchange.method, route, *numbers, body=body, query=query))
            except (KeyError, FileNotFoundError, StopIteration):
                return Reply.of({"detail": "Not found."}, 404)
            except ValueError as error:
                return Reply.of({"detail": str(error)}, 400)

    def answer(self, method, route, number=None, *, body, query):
        table = self.rows.get(route.removesuffix("/N"))
        match method, route:
            case "GET", "projects":
                return {"results": list(self.projects.values()), "next": None}
            case "POST", "projects":
                defaults = {
                    "model_version": "",
                    "show_collab_predictions": True,
                    "sampling": "Sequential sampling",
                }
                return self.add(table, defaults | body | {"created_at": str(uuid.uuid4())})
            case "GET", "tasks":
                return self.page(query)
            case "GET", "storages/localfiles":
                return [one for one in table.values() if one["project"] == int(query["project"])]
            case "POST", "storages/localfiles":
                if self.root not in (folder := Path(body["path"])).parents or not folder.is_dir():
                    raise ValueError(f"{folder} must be a subdirectory of {self.root}")
                return self.add(table, body)
            case "GET", "current-user/whoami":
                return {"active_organization": 1}
            case "POST", "users":
                return {"id": next(self.ids)}
            case "GET", "ml" | "storages/s3":
                return []
            case "POST", "projects/N/import":
                return self.import_tasks(self.projects[number], body)
            case "POST", "projects/N/import/predictions":
                for given in body:
                    self.tasks[given["task"]]["predictions"].append(given | {"id": next(self.ids)})
                return {"created": len(body)}
            case "GET", "projects/N/next":
                return self.next_task(self.projects[number])
            case "GET", "projects/N/export":
                return [
                    task | {"predictions": [one["id"] for one in task["predictions"]]}
                    for task in self.tasks.values()
                    if task["project"] == number
                    and (task["annotations"] or query.get("download_all_tasks") == "true")
                ]
            case "POST", "tasks/N/annotations" | "tasks/N/drafts":
                shown = self.shown(self.tasks[number])
                made = {"id": next(self.ids), "updated_at": f"{next(self.ids):09}", "completed_by": 1}
                made |= body | {"prediction": shown[0] if shown else {}}
                self.tasks[number][route.rpartition("/")[2]].append(made)
                return made
            case "DELETE", "predictions/N":
                for task in self.tasks.values():
                    task["predictions"] = [one for one in task["predictions"] if one["id"] != number]
                return {}
            case "DELETE", _ if table:
                for rows in (self.tasks, self.storages) if route == "projects/N" else ():
                    for row in [row for row in rows.values() if row["project"] == number]:
                        del rows[row["id"]]
                return table.pop(number)
            case "GET" | "PATCH", _ if table:
                table[number] |= body
                return table[number]
        raise KeyError(route)

    def shown(self, task):
        version = self.projects[task["project"]]["model_version"]
        return [one for one in task["predictions"] if one["model_version"] == version]

    def next_task(self, project):
        tasks = [t for t in self.tasks.values() if t["project"] == project["id"] and not t["annotations"]]
        if project["sampling"] == "Uncertainty sampling":
            tasks.sort(key=lambda task: self.shown(task)[-1]["score"])
        task = next(iter(tasks))
        return task | {"predictions": self.shown(task)}

    def add(self, table, row):
        table[number] = row | {"id": (number := next(self.ids))}
        return table[number]

    def import_tasks(self, project, given):
        ids, count = [], 0
        for task in given:
            predictions = [one | {"id": next(self.ids)} for one in task.get("predictions", ())]
            rest = {"project": project["id"], "predictions": predictions, "annotations": [], "drafts": []}
            ids.append(self.add(self.tasks, {"meta": {}} | task | rest)["id"])
            count += len(predictions)
            for prediction in predictions:
                project["model_version"] = project["model_version"] or prediction["model_version"]
        return {"task_ids": ids, "prediction_count": count}

    def upload(self, project, exchange):
        head = f"Content-Type: {exchange.headers['Content-Type']}\r\n\r\n".encode()
        (part,) = email.message_from_bytes(head + exchange.body).get_payload()
        name = f"upload/{project}/{uuid.uuid4().hex[:8]}-{part.get_filename()}"
        self.files[f"/data/{name}"] = part.get_payload(decode=True)
        return {"file_upload_ids": [self.add(self.uploads, {"file": quote(name)})["id"]]}

    def audio(self, path, query):
        if "d" not in query:
            return self.files[path]
        file = self.root / query["d"]
        next(one for one in self.storages.values() if Path(one["path"]) in file.parents)
        return file.read_bytes()

    def page(self, query):
        view = json.loads(query.get("query", "{}"))
        tasks = [task for task in self.tasks.values() if task["project"] == int(query["project"])]
        if selected := view.get("selectedItems"):
            tasks = [task for task in tasks if task["id"] in selected["included"]]
        for item in view.get("filters", {}).get("items", ()):
            tasks = [task for task in tasks if item["value"] in json.dumps(task["predictions"])]
        size, page = int(query["page_size"]), int(query.get("page", 1))
        if page > 1 and not tasks[size * (page - 1) :]:
            raise KeyError(page)
        needed = self.projects[int(query["project"])].get("maximum_annotations", 1)
        listed = [
            _listed(task, query.get("include"), needed) for task in tasks[size * (page - 1) : size * page]
        ]
        counts = {"total": len(tasks), "total_predictions": sum(len(task["predictions"]) for task in tasks)}
        return counts | {"tasks": listed}


def _listed(task, include, annotations_needed):
    versions = ",".join({prediction["model_version"] for prediction in task["predictions"]})
    task = task | {
        "is_labeled": len(task["annotations"]) >= annotations_needed,
        "total_annotations": len(task["annotations"]),
        "draft_exists": bool(task["drafts"]),
        "total_predictions": len(task["predictions"]),
        "predictions_model_versions": versions[:500],
    }
    return {name: task.get(name) for name in include.split(",")} if include else task


@contextmanager
def stand_in_server(folder):
    with proxy_to(None, StandIn(folder)) as running:
        yield LiveServer(running.url, _TOKEN, "", folder)
