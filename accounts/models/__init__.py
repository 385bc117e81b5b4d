from accounts.models.audit import AuditEvent
from accounts.models.keys import Agent, ApiKey, KeyProject
from accounts.models.organizations import Membership, Organization, Role
from accounts.models.projects import Project, ProjectAlias, ProjectMember
from accounts.models.users import User

__all__ = [
    "Agent",
    "ApiKey",
    "AuditEvent",
    "KeyProject",
    "Membership",
    "Organization",
    "Project",
    "ProjectAlias",
    "ProjectMember",
    "Role",
    "User",
]
