"""The organisation's settings page."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from accounts.actor import Actor
from accounts.admission import domains_of, policy_of
from accounts.organizations import update_organization
from console.access import MemberRequest, form_page
from console.people.forms import OrganizationForm, posted, refusals_shown_in


@form_page
def settings(request: MemberRequest, actor: Actor) -> HttpResponse:
    actor.require_whole_organization()
    organization = request.membership.organization
    initial = vars(organization) | vars(policy_of(organization.pk))
    form = OrganizationForm(actor, domains_of(organization.pk), posted(request), initial=initial)
    if form.is_valid():
        with refusals_shown_in(form):
            update_organization(actor, **form.cleaned_data)
            messages.success(request, "Saved.")
            return redirect("people:organization")
    return render(request, "people/organization.html", {"form": form, "organization": organization})
