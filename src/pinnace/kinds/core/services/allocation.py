"""Gives a Service its addresses and ports for one write, and takes back what it no longer holds."""

from contextlib import suppress
from functools import partial

from pinnace.kinds.core.services import spec as specs
from pinnace.kinds.core.services.cluster_ips import ClusterIPs, Unavailable
from pinnace.kinds.core.services.families import settle_families
from pinnace.kinds.core.services.node_ports import NodePorts, PortMap
from pinnace.meta import errors, log, names
from pinnace.meta.addresses import family_of, parse_ip
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, key_of
from pinnace.registry.attempt import Attempt
from pinnace.registry.registry import Registry

_NOTHING: Object = {"type": "ExternalName"}  # the spec of a Service that holds nothing


class Allocator:
    def __init__(self, registry: Registry) -> None:
        self.cluster_ips = ClusterIPs(registry)
        self.node_ports = NodePorts(registry)
        self._families = [family_of(network) for network in registry.settings.service_ranges]

    async def allocate(self, attempt: Attempt) -> None:
        service, spec = attempt.obj, attempt.obj["spec"]
        old = attempt.old["spec"] if attempt.old else _NOTHING
        specs.keep_allocations(spec, old)
        specs.align_cluster_ips(spec, old)
        if problems := settle_families(spec, old, self._families):
            raise _invalid(service, *problems)
        # Validation is about to refuse a bad name, and no IPAddress could refer to it.
        dry_run = attempt.call.dry_run or bool(names.dns_1035_label(attempt.name))
        await self._allocate_addresses(attempt, old, dry_run)
        await self._allocate_ports(attempt, old, dry_run)
        if attempt.old and not dry_run:
            attempt.on_success.append(partial(self.release, attempt.old, spec))

    async def release(self, service: Object, kept: Object = _NOTHING) -> None:
        """Frees what the Service held, and the spec `kept` does not."""
        spec = service["spec"]
        still_held = set(map(parse_ip, specs.held_addresses(kept)))
        for address in map(parse_ip, specs.held_addresses(spec)):
            if address and address not in still_held:
                await self.cluster_ips.release(address, service)
        await self._release_ports(specs.held_ports(spec) - specs.held_ports(kept))

    async def _allocate_addresses(self, attempt: Attempt, old: Object, dry_run: bool) -> None:
        service, spec = attempt.obj, attempt.obj["spec"]
        if specs.is_external_name(spec) or specs.is_headless(spec) or specs.is_headless(old):
            return
        ips, given = list(spec.get("clusterIPs", ())), {}
        for index in range(len(specs.held_addresses(old)), len(spec["ipFamilies"])):
            family = spec["ipFamilies"][index]
            asked = parse_ip(ips[index]) if index < len(ips) else None
            try:
                if asked:
                    await self.cluster_ips.take(address := asked, service, dry_run)
                else:
                    address = await self.cluster_ips.draw(family, service, dry_run)
                    ips.append(str(address))
            except Unavailable as why:
                if not asked:
                    raise errors.internal(f"failed to allocate a serviceIP: {why}") from None
                problem = f"failed to allocate IP {ips[index]}: {why}"
                raise _invalid(service, Field(ips, "spec.clusterIPs").invalid(problem)) from None
            given[family] = ips[index]
            if not dry_run:
                attempt.on_failure.append(partial(self.cluster_ips.release, address, service))
        if given:
            spec["clusterIP"], spec["clusterIPs"] = ips[0], ips
            if not dry_run:
                attempt.on_success.append(partial(_log_addresses, service["metadata"], given))

    async def _allocate_ports(self, attempt: Attempt, old: Object, dry_run: bool) -> None:
        service, spec = attempt.obj, attempt.obj["spec"]
        if not specs.has_node_ports(spec):
            return
        assigned: Object = {}
        taken: list[int] = []

        def assign(ports: PortMap) -> None:
            assigned.update(spec, ports=[dict(port) for port in spec.get("ports", ())])
            assigned["healthCheckNodePort"] = spec.get("healthCheckNodePort", 0)
            choose = _assign_on_update if attempt.old else _assign_on_create
            taken[:] = choose(_PortPicker(ports, service), assigned, old)
            if specs.has_health_check(spec) and not specs.has_health_check(old):
                assigned["healthCheckNodePort"] = _health_check_port(ports, assigned)
                taken.append(assigned["healthCheckNodePort"])

        await self.node_ports.change(assign, dry_run)
        spec.update({n: assigned[n] for n in ("ports", "healthCheckNodePort") if assigned[n]})
        if not dry_run:
            attempt.on_failure.append(partial(self._release_ports, set(taken)))

    async def _release_ports(self, numbers: set[int]) -> None:
        if numbers:
            with suppress(errors.ApiError):  # what is left behind, the repair loop finds
                await self.node_ports.change(lambda ports: ports.release(numbers))


class _PortPicker:
    """Takes node ports for a Service's ports, and refuses in the Service's name."""

    def __init__(self, ports: PortMap, service: Object) -> None:
        self._ports = ports
        self._service = service
        self.taken: list[int] = []

    def pick(self, index: int, asked: int | None) -> int:
        try:
            if asked:
                self._ports.take(asked)
            self.taken.append(asked or self._ports.draw())
        except Unavailable as why:
            if not asked:
                raise errors.internal(f"failed to allocate a nodePort: {why}") from None
            problem = Field(asked, f"spec.ports[{index}].nodePort").invalid(str(why))
            raise _invalid(self._service, problem) from None
        return self.taken[-1]


def _assign_on_create(picker: _PortPicker, spec: Object, old: Object) -> list[int]:
    """The same port under two protocols shares a node port."""
    asked = {p["port"]: p["nodePort"] for p in reversed(spec["ports"]) if "nodePort" in p}
    shared: dict[int, int] = {}
    for index, port in enumerate(spec["ports"]):
        number = port["port"]
        if "nodePort" not in port and not specs.draws_node_ports(spec):
            continue
        if number not in shared:
            port["nodePort"] = shared[number] = picker.pick(index, asked.get(number))
        elif port.setdefault("nodePort", shared[number]) != shared[number]:
            picker.pick(index, port["nodePort"])
    return picker.taken


def _assign_on_update(picker: _PortPicker, spec: Object, old: Object) -> list[int]:
    held = specs.node_ports_of(old) if specs.has_node_ports(old) else set()
    seen = set()
    for index, port in enumerate(spec["ports"]):
        if "nodePort" not in port and not specs.draws_node_ports(spec):
            continue
        if port.get("nodePort") not in held:
            port["nodePort"] = picker.pick(index, port.get("nodePort"))
            held.add(port["nodePort"])
        protocol, number = key = port["protocol"], port["nodePort"]
        if key in seen:
            raise errors.unexplained(f"duplicate nodePort: {{{protocol} {number}}}")
        seen.add(key)
    return picker.taken


def _health_check_port(ports: PortMap, spec: Object) -> int:
    asked: int = spec["healthCheckNodePort"]
    try:
        if asked:
            ports.take(asked)
        return asked or ports.draw()
    except Unavailable as why:
        which = "requested" if asked else "a"
        raise errors.internal(
            f"failed to allocate {which} HealthCheck NodePort {asked}: {why}"
        ) from None


async def _log_addresses(meta: Object, given: Object) -> None:
    name = key_of(meta["namespace"], meta["name"])
    log.info("allocated clusterIPs", service=name, clusterIPs=given)


def _invalid(service: Object, *problems: FieldError) -> errors.ApiError:
    return errors.invalid("", "Service", service["metadata"].get("name", ""), problems)
