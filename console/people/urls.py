from django.urls import path

from console.people import account, audit, joining, keys, members, organization, signing_in

app_name = "people"

urlpatterns = [
    path("claim/<str:token>", joining.claim, name="claim"),
    path("invitations/<slug:token>", joining.invitation, name="invitation"),
    path("welcome", joining.no_organization, name="no_organization"),
    path("organizations/new", joining.new_organization, name="new_organization"),
    path("organizations/<int:organization_id>/sign-in", signing_in.provider_required, name="provider_required"),
    path("account", account.account, name="account"),
    path("account/sign-out-elsewhere", account.sign_out_elsewhere, name="sign_out_elsewhere"),
    path("account/leave", account.leave, name="leave"),
    path("members", members.index, name="members"),
    path("members/invite", members.invite, name="invite"),
    path("members/invitations/<int:id>/withdraw", members.withdraw, name="withdraw"),
    path("members/<int:id>", members.detail, name="member"),
    path("members/<int:id>/remove", members.remove, name="remove_member"),
    path("keys", keys.index, name="keys"),
    path("keys/new", keys.new, name="new_key"),
    path("keys/<int:id>", keys.detail, name="key"),
    path("keys/<int:id>/rotate", keys.rotate, name="rotate_key"),
    path("keys/<int:id>/revoke", keys.revoke, name="revoke_key"),
    path("organization", organization.settings, name="organization"),
    path("organization/retention", organization.retention, name="retention"),
    path("organization/delete", organization.delete, name="delete_organization"),
    path("audit", audit.index, name="audit"),
    path("audit/events.csv", audit.download, name="audit_csv"),
]
