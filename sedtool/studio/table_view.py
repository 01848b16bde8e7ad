"""A new project's task table. The server's own puts our columns off the screen, and has no numbers."""

from sedtool.formats.label_studio.tasks import DATA_KEY, NAME_COLUMN, START_COLUMN
from sedtool.studio.client import Client

_WIDTHS_PX = {
    "tasks:id": 80,
    "tasks:total_annotations": 60,
    f"tasks:data.{DATA_KEY}": 220,
    f"tasks:data.{NAME_COLUMN}": 260,
    f"tasks:data.{START_COLUMN}": 110,
    "tasks:data.labels": 260,
    "tasks:data.events": 120,
    "tasks:data.uncertainty": 160,
}
_NUMBERS = {"tasks:data.events": "Number", "tasks:data.uncertainty": "Number"}
_BESIDE_THE_EDITOR = (f"tasks:data.{NAME_COLUMN}", f"tasks:data.{START_COLUMN}", "tasks:total_annotations")


def create_table_view(client: Client, project_id: int) -> None:
    """Unless someone has made one already."""
    if client.get("dm/views/", project=project_id):
        return
    columns = client.get("dm/columns/", project=project_id)["columns"]
    ids = [f"tasks:{'data.' if column.get('parent') else ''}{column['id']}" for column in columns]
    ours = [name for name in ids if name != "tasks:data"]
    hidden = {
        "explore": [name for name in ours if name not in _WIDTHS_PX and not name.startswith("tasks:data.")],
        "labeling": [name for name in ours if name not in _BESIDE_THE_EDITOR],
    }
    view: dict[str, object] = {"title": "Tasks", "type": "list", "target": "tasks", "hiddenColumns": hidden}
    view |= {"columnsWidth": _WIDTHS_PX, "columnsDisplayType": _NUMBERS}
    client.send("POST", "dm/views/", {"project": project_id, "data": view})
