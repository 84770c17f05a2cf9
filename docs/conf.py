"""The site builds without a network."""

import os

import fdaext

project = "fdaext"
release = fdaext.__version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autosummary", "sphinx_gallery.gen_gallery"]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
default_role = "py:obj"

html_theme = "pydata_sphinx_theme"
html_title = "fdaext"
html_show_copyright = False
html_show_sourcelink = False
html_theme_options = {"secondary_sidebar_items": ["page-toc"]}

myst_heading_anchors = 2

autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseException,object",
    # scikit-learn's own methods link to its site.
    "exclude-members": "get_metadata_routing,score,set_fit_request,set_predict_request,"
    "set_score_request",
}
numpydoc_show_class_members = False

# Examples that would download data are run only from local copies; see `fdaext.datasets`.
_OFFLINE = r"(quickstart|rates|doubling|pipeline)\.py"
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py" if os.environ.get("FDAEXT_DATA") else _OFFLINE,
    "within_subsection_order": "FileNameSortKey",
    "capture_repr": (),
    "download_all_examples": False,
    "write_computation_times": False,
    "min_reported_time": 3600,
}
