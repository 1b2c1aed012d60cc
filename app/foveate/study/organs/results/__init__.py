"""What a study says of its organs: measures, tables, files and the report."""
