"""Two runs, case by case."""

import streamlit as st

from components import changes, markup, pairing_form, preferring, session

heading = st.container(horizontal=True, vertical_alignment="center")
heading.title("Compare", width="stretch")
session.require_dataset()
st.html(markup.FOLDER / "insights.css")
st.html(markup.FOLDER / "changes.css")

if pairing := pairing_form.show(heading):
    if st.query_params.get("tab") == "prefer":
        preferring.show(pairing)
    else:
        changes.show(pairing)
else:
    changes.show_one_run()
