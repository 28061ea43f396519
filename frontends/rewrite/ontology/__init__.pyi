from .resolution import resolve_ontology as resolve_ontology
