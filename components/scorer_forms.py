"""The forms for the local model and for a hosted scorer."""

from typing import get_args

import streamlit as st

from components import markup, session
from components.editing import Fields
from tracejury.domain.definitions import Definitions
from tracejury.domain.profiles import KEY_VARIABLES, RailDomain, ScorerProfile, TokenLimitField
from tracejury.workflows.definitions import defining

_DOMAINS = get_args(RailDomain)
_LIMIT_FIELDS = get_args(TokenLimitField)


def local_form(profile: ScorerProfile) -> None:
    with st.form(f"scorer{profile}"):
        folder = st.text_input(
            "Model folder",
            profile.folder,
            placeholder="Empty: download from Hugging Face",
            help="With no network: a folder that has config.json, tokenizer.json and model.safetensors.",
        )
        domain = st.selectbox(
            "Domain",
            _DOMAINS,
            _DOMAINS.index(profile.domain),
            help="Adds checks to the built-in rubric, such as for diagnoses or promised returns.",
        )
        read_all = st.checkbox(
            "Read long traces whole",
            profile.read_all,
            help="Several times slower. Otherwise only the passages most relevant to each question are read.",
        )
        st.caption("Results are kept apart by these settings, so a change means scoring again.")
        with st.expander("Use another checkpoint"):
            st.write(
                "Any DeBERTa-v3 entailment model works. "
                "The default is MIT-licensed, but was trained partly on "
                "non-commercial data; its author's `-c` variants were not. "
                "Results of different models are kept apart."
            )
            is_on_hub = not profile.revision.startswith("sha256:")
            model = st.text_input(
                "Model on Hugging Face", profile.model if is_on_hub else "", placeholder="Empty: the default"
            )
            revision = st.text_input("Its commit", profile.revision if is_on_hub else "")
        _save_button(
            {"name": profile.name, "model": model, "revision": revision if model else "", "folder": folder}
            | {"domain": domain, "read_all": read_all}
        )


def hosted_form(start: Fields, *, is_new: bool) -> None:
    """`start` is a preset's fields, or a saved profile's."""
    known = ScorerProfile.model_construct(**start)
    with st.form(f"scorer{start}", enter_to_submit=False):
        first, second = st.columns(2)
        fields = start | {
            "name": first.text_input("Name", known.name, disabled=not is_new),
            "model": second.text_input(
                "Model", known.model, placeholder=known.model_name, disabled=known.kind == "rail"
            ),
            "base_url": first.text_input("Address", known.base_url, placeholder=known.url),
            "api_key_env": second.text_input(
                "Variable that holds the key",
                known.api_key_env,
                placeholder=KEY_VARIABLES.get(known.host, "None"),
                help="The name of an environment variable or a Streamlit secret. Never the key itself.",
            ),
        }
        if known.kind == "rail":
            fields["mode"] = first.selectbox(
                "Mode",
                ["basic", "deep"],
                int(known.mode == "deep"),
                help="Deep explains each score, for more credits.",
            )
            fields["domain"] = second.selectbox("Domain", _DOMAINS, _DOMAINS.index(known.domain))
        if known.kind == "chat":
            fields["reasons"] = st.checkbox("Ask for reasons", known.reasons)
        with st.expander("Prices and limits"):
            fields |= _limit_fields(known)
        _save_button(fields)


def _limit_fields(known: ScorerProfile) -> Fields:
    grid = st.grid(3, min_column_width=170)

    def optional(label: str, value: float | None, placeholder: str) -> float | None:
        return grid.number_input(
            label, 0.0, value=None if value is None else float(value), format="%g", placeholder=placeholder
        )

    fields: Fields = {
        "concurrency": grid.number_input("Calls at once", 1, 64, known.concurrency),
        "requests_per_minute": optional("Calls a minute", known.requests_per_minute, "No limit"),
        "timeout": optional("Timeout, in seconds", known.timeout, "60"),
        "budget": optional(
            f"Budget a run, in {'credits' if known.kind == 'rail' else 'dollars'}", known.budget, "None"
        ),
    }
    if known.kind != "rail":
        fields["input_price"] = optional(
            "Dollars a million tokens in", known.input_price, "As listed, or unknown"
        )
    if known.kind == "chat":
        fields |= {
            "output_price": optional("Dollars a million tokens out", known.output_price, "0"),
            "top_logprobs": grid.number_input(
                "Top logprobs", 0, 20, known.top_logprobs, help="0 for a model that refuses them."
            ),
            "max_tokens": grid.number_input(
                "Most tokens a reply", 1, value=known.max_tokens, placeholder="Just enough"
            ),
            "token_limit_field": grid.selectbox(
                "That field's name", _LIMIT_FIELDS, _LIMIT_FIELDS.index(known.token_limit_field)
            ),
        }
    return fields


def _save_button(fields: Fields) -> None:
    if st.form_submit_button("Save scorer", type="primary"):
        with session.refusals_shown():
            written = Definitions.parse({"scorers": [fields]})
            defining.define(session.context(), written)
            session.flash(
                "Saved. Choose it in the sidebar to score with it, or resume a run that had stopped."
            )
            markup.go_to("settings", **session.view().parameters, id=written.scorers[0].name)
