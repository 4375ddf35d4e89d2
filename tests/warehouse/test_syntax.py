from capscope.warehouse.catalogue import Catalogue


def test_a_view_keeps_its_sources_beside_a_table_function():
    catalogue = Catalogue()
    catalogue.views["captions"] = "FROM Staging.Stg_Captions, json_each(caption)"
    assert catalogue.with_dependencies(["captions"])[-2:] == ["staging.stg_captions", "captions"]
    assert catalogue.named_in("from query_table('captions')") == catalogue.relations
    assert catalogue.named_in("select 'from runs' from captions, range(2)") == ["captions"]
