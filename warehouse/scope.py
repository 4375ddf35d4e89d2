"""Which runs a user's query can see, where its conditions leave no doubt."""

from capscope.base.options import dicts_in
from capscope.warehouse.catalogue import Catalogue
from capscope.warehouse.syntax import Node, parsed


def runs_asked_for(query: str, catalogue: Catalogue) -> set[str] | None:
    """None unless each view is selected from alone, `where run = 'NAME'` or `where run in (...)`."""
    if "run" not in query.lower():
        return None
    nodes = list(dicts_in(parsed([query])))
    marts = {name for name in catalogue.views if "." not in name}
    own_names = {one["key"].lower() for node in nodes for one in node.get("cte_map", {}).get("map", ())}
    chosen = {
        id(node["from_table"]): _runs(node.get("where_clause")) for node in nodes if "from_table" in node
    }
    runs: set[str] = set()
    for node in nodes:
        if node.get("type") in ("TABLE_FUNCTION", "SHOW_REF"):
            return None
        if node.get("type") == "BASE_TABLE":
            name = "" if node.get("schema_name") else node["table_name"].lower()
            if name in own_names - marts:
                continue
            if name not in marts or node.get("column_name_alias") or not (named := chosen.get(id(node))):
                return None
            runs |= named
    return runs or None


def _runs(condition: Node | None) -> set[str] | None:
    if not condition:
        return None
    if condition["type"] == "CONJUNCTION_AND":
        return next(filter(None, map(_runs, condition["children"])), None)
    if condition["type"] not in ("COMPARE_EQUAL", "COMPARE_IN"):
        return None
    column, *constants = condition.get("children") or [condition["left"], condition["right"]]
    literals = [one.get("literal", {}) for one in constants]
    is_run = [name.lower() for name in column.get("column_names", ())] == ["run"]
    are_texts = all(one.get("kind") == "STRING" for one in literals)
    return {one["text"] for one in literals} if is_run and are_texts else None
