"""Handing frozen skills over, in the forms that agents and harnesses take."""
