"""Services: what a change of type does to addresses and ports, and what is given back."""

from tests.cases._objects import (
    DRY_RUN,
    NETWORKING,
    SERVICES,
    code_only,
    edit,
    named,
    service,
    set_status,
    table,
    temporary,
)
from tests.cases._rules import names_matching, tell, tell_creates, tell_updates

WEB = f"{SERVICES}/web"
ADDRESSES = f"{NETWORKING}/ipaddresses"


def port(number, node_port=None, protocol="TCP", name=None):
    given = {"name": name or f"{protocol.lower()}-{number}", "port": number, "protocol": protocol}
    return given | ({"nodePort": node_port} if node_port else {})


def exposed(name, *ports, **spec):
    return service(name, **{"type": "NodePort", "ports": list(ports), **spec})


def note_ports(api, answer):
    """Transcripts hide node ports, as most are drawn by chance."""
    spec = answer.json["spec"]
    api.note("ports", [[p.get("nodePort") for p in spec["ports"]], spec.get("healthCheckNodePort")])


def note_taken(api, *numbers):
    for number in numbers:
        answer = api.post(SERVICES + DRY_RUN, exposed("probe", port(80, number)), record=False)
        api.note(f"{number} is taken", answer.code != 201)


def case_one_node_port_serves_both_protocols(api):
    ports = [port(53), port(53, 30051, "UDP"), port(53, 30052, "SCTP")]
    note_ports(api, api.post(SERVICES, exposed("web", *ports)))
    tell(api, api.post(SERVICES, exposed("twice", port(1, 30053), port(2, 30053)), record=False))
    tell(api, api.post(SERVICES, exposed("half", port(1, 30053), port(2, 30051)), record=False))
    note_taken(api, 30051, 30052, 30053)
    api.delete(WEB, keep=code_only)
    note_taken(api, 30051, 30052)


def case_node_ports_follow_port_names_through_updates(api):
    api.post(SERVICES, exposed("web", port(80, 30054), port(81, 30055)), record=False)
    note_ports(api, api.put(WEB, exposed("web", port(81), port(80))))
    note_ports(api, api.put(WEB, exposed("web", port(80, 30055), port(81, 30056))))
    note_taken(api, 30054, 30055, 30056)
    tell(api, api.put(WEB, exposed("web", port(80, 30057), port(81, 30057)), record=False))
    tell(api, api.put(WEB, exposed("web", port(80, 30057), port(81, 80)), record=False))
    note_taken(api, 30055, 30057)
    tell_updates(api, WEB, {"spec.type": "ClusterIP", "spec.ports.0.nodePort": 30057})
    tell_updates(api, WEB, {"spec.type": "ClusterIP"})
    note_taken(api, 30055, 30056)


def case_health_check_port(api):
    local = {"type": "LoadBalancer", "externalTrafficPolicy": "Local"}
    body = exposed("web", port(80, 30058), healthCheckNodePort=30059, **local)
    note_ports(api, api.post(SERVICES, body))
    rival = edit(body, {"metadata.name": "rival", "spec.ports": [port(80, 30060)]})
    tell(api, api.post(SERVICES, rival, record=False))
    note_taken(api, 30059, 30060)
    note_ports(api, api.put(WEB, exposed("web", port(80), **local)))
    set_status(
        api, WEB, {"loadBalancer": {"ingress": [{"hostname": "b.example"}, {"ip": "127.2.0.1"}]}}
    )
    table(api, WEB)
    tell_updates(api, WEB, {"spec.externalTrafficPolicy": "Cluster"})
    note_taken(api, 30059)
    tell_updates(
        api, WEB, {"spec.externalTrafficPolicy": "Local", "spec.healthCheckNodePort": 30060}
    )
    tell_updates(api, WEB, {"spec.type": "NodePort"})
    note_taken(api, 30058, 30060)


def case_load_balancer_stops_drawing_node_ports(api):
    api.post(SERVICES, exposed("web", port(80, 30061), type="LoadBalancer"), record=False)
    quiet = {"type": "LoadBalancer", "allocateLoadBalancerNodePorts": False}
    note_ports(api, api.put(WEB, exposed("web", port(80, 30061), port(81), **quiet)))
    note_ports(api, api.put(WEB, exposed("web", port(80), **quiet)))
    note_taken(api, 30061)


def case_nothing_is_kept_by_a_write_that_fails(api):
    body = exposed("web", port(80, 30062), clusterIP="127.96.0.62")
    note_ports(api, api.post(SERVICES + DRY_RUN, exposed("web", port(80), port(81))))
    api.post(SERVICES + DRY_RUN, body, keep=code_only)
    api.post(SERVICES, edit(body, {"spec.sessionAffinity": "Sticky"}))
    api.post(SERVICES, edit(body, {"metadata.name": "Bad"}))
    api.post(SERVICES, service(), record=False)
    api.post(SERVICES, body)
    api.get(f"{ADDRESSES}/127.96.0.62")
    note_taken(api, 30062)


def case_address_is_held_until_the_service_is_gone(api):
    body = edit(service(clusterIP="127.96.0.63"), {"metadata.finalizers": ["example.com/keep"]})
    api.post(SERVICES, body, record=False)
    api.delete(WEB + DRY_RUN, keep=code_only)
    api.delete(WEB, keep=code_only)
    api.get(f"{ADDRESSES}/127.96.0.63")
    api.patch(f"{WEB}/status", "merge", {"metadata": {"finalizers": None}}, keep=code_only)
    api.get(f"{ADDRESSES}/127.96.0.63")


def case_external_name_gives_up_and_takes_an_address(api):
    """For its IPAddresses, which the reference loses by chance, see test_service_allocation.py."""
    api.post(SERVICES, service(clusterIP="127.96.0.64"), record=False)
    tell_updates(api, WEB, {"spec.type": "ExternalName", "spec.externalName": "web.example"})
    table(api, WEB)
    tell_updates(api, WEB, {"spec.type": "ClusterIP", "spec.clusterIP": "127.96.0.65"})
    tell_updates(api, WEB, {"spec.clusterIP": "None", "spec.clusterIPs": ["None"]})
    tell_updates(api, WEB, {"spec.type": "ExternalName", "spec.clusterIP": None})
    tell_updates(api, WEB, {"spec.type": "ClusterIP", "spec.clusterIP": "None"})
    names_matching(api, SERVICES, "spec.clusterIP!=None", "spec.clusterIP=None,spec.type=ClusterIP")


def case_families_on_a_single_stack_cluster(api):
    both = ["IPv6", "IPv4"]
    tell_creates(
        api,
        SERVICES,
        service(ipFamilies=both, ipFamilyPolicy="PreferDualStack"),
        service(clusterIP="2001:db8::1"),
        service(clusterIP="None", ipFamilies=["IPv6"]),
        named("web", spec={"clusterIP": "None", "ipFamilies": ["IPv6"]}),
        named(
            "web", spec={"clusterIP": "None", "ipFamilies": both, "ipFamilyPolicy": "SingleStack"}
        ),
        service(clusterIP="127.96.0.66", clusterIPs=["127.96.0.66", "2001:db8::1"]),
        service(clusterIP="127.96.0.66", ipFamilies=["IPv6"]),
    )


def case_another_range_is_used_while_it_is_ready(api):
    body = named(api.ns, spec={"cidrs": ["127.99.0.0/29"]})
    far = service(clusterIP="127.99.0.3")
    tell(api, api.post(SERVICES, far, record=False))
    with temporary(api, f"{NETWORKING}/servicecidrs", body):
        api.until("it is in use", lambda: api.post(SERVICES, far, record=False).code == 201)
        tell(api, api.post(SERVICES, service("last", clusterIP="127.99.0.7"), record=False))
        api.delete(WEB, keep=code_only)


def case_default_range(api):
    api.get(f"{NETWORKING}/servicecidrs/kubernetes")
