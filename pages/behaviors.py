"""Write, try and edit behaviors."""

from components import workbench
from components.behavior_form import behavior_form

workbench.show("behavior", behavior_form)
