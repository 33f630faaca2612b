"""Turns bytes into markdown or rows, for the web, a project's files and import alike.

`kinds` tells what a file is, `encoding` decodes text, and `delimited` and `workbook` read tables.
`conversion` joins them with `html`, `pdf` and `office`, in the child processes of `workers`.
`pages` splits a PDF's markdown by page.
This module imports none of them, so that a reader of tables does not load the HTML parser.
"""
