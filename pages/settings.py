"""Where the workspace is, and which model scores it."""

import streamlit as st

from components import markup, session
from tracejury.domain.definitions import Definitions
from tracejury.workflows import catalog, defining

st.title("Settings")
context = session.context()
profile, scorer, _ = catalog.scorer(context, session.view().scorer_name)

st.subheader("Workspace", anchor=False)
st.code(str(context.folder), None, wrap_lines=True)
st.write(
    "Traces, results and labels are in one SQLite file in this folder. To use another, start with "
    "`tracejury --workspace FOLDER`. Nothing leaves this machine; the only traffic is the model's download."
)


@st.fragment(run_every=1)
def show_status() -> None:
    status = scorer.status()
    if status.state in ("downloading", "loading"):
        st.progress(status.progress or 0, status.message)
        return
    markup.notice(status.message, "error" if status.state == "unavailable" else "info")
    if status.state != "ready":
        st.button("Start the model now", on_click=catalog.warm_up, args=(scorer,))


markup.show("heading", f"Scorer: {profile.name}", scorer.model)
show_status()
with st.form(f"scorer{profile}"):
    folder = st.text_input(
        "Model folder",
        profile.folder,
        placeholder="Empty: download from Hugging Face",
        help="With no network: a folder that has config.json, tokenizer.json and model.safetensors.",
    )
    with st.expander("Use another checkpoint"):
        st.write(
            "Any DeBERTa-v3 entailment model works. The default is MIT-licensed, but was trained partly on "
            "non-commercial data; its author's `-c` variants were not. "
            "Results of different models are kept apart."
        )
        is_on_hub = not profile.revision.startswith("sha256:")
        model = st.text_input(
            "Model on Hugging Face", profile.model if is_on_hub else "", placeholder="Empty: the default"
        )
        revision = st.text_input("Its commit", profile.revision if is_on_hub else "")
    if st.form_submit_button("Save", type="primary"):
        with session.refusals_shown():
            fields = {
                "name": profile.name,
                "model": model,
                "revision": revision if model else "",
                "folder": folder,
            }
            defining.define(context, Definitions.parse({"scorers": [fields]}))
            session.flash("Saved. If a run had stopped, resume it on the Overview page.")
            st.rerun()
