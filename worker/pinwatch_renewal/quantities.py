"""The numbers that a caller or the PMS may give."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from pinwatch_renewal.domain.messages import MAX_MONTHS, MAX_RENT_CENTS


def _not_a_truth_value(value: object) -> object:
    if isinstance(value, bool):  # pydantic would read `true` as 1.
        raise ValueError("must be a number, not true or false")
    return value


RentCents = Annotated[int, Field(gt=0, le=MAX_RENT_CENTS), BeforeValidator(_not_a_truth_value)]
Months = Annotated[int, Field(gt=0, le=MAX_MONTHS), BeforeValidator(_not_a_truth_value)]
OfferNumber = Annotated[int, Field(gt=0, lt=2**31), BeforeValidator(_not_a_truth_value)]
