"""A fitted model plus a policy for newcomers is a target."""

from recaudit.serving.policies import POLICIES, Audience, Policy, newcomer_policy
from recaudit.serving.service import Service

__all__ = ["POLICIES", "Audience", "Policy", "Service", "newcomer_policy"]
