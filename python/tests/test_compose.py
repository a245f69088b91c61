import pytest
from inspect_ai.util import ComposeConfig, ComposeService

from fumehood import FumehoodError
from fumehood._calls import Startup
from fumehood.inspect import _config
from fumehood.inspect._compose_file import interpolate
from fumehood.inspect._config import plan_for

pytestmark = pytest.mark.anyio

ALONE = "services:\n  default:\n    image: a.test/b\n    network_mode: none\n"

STARTUPS = {
    "a.test/app": Startup("1000", ["enter"], ["serve"], "/app"),
    "a.test/db": Startup("postgres"),
}


@pytest.fixture(autouse=True)
def asked(monkeypatch):
    """Stands in for the store. test_eval.py has a real image."""
    images = {}

    async def startup_of(image, pull):
        images[image] = pull
        return STARTUPS.get(image, Startup())

    monkeypatch.setattr(_config, "startup_of", startup_of)
    return images


@pytest.fixture
def plan(tmp_path):
    def make(text, metadata=None, name="compose.yaml"):
        (tmp_path / name).write_text(text)
        return plan_for(str(tmp_path / name), metadata or {})

    return make


async def test_a_whole_file_maps_onto_a_manifest(plan, asked, monkeypatch, tmp_path):
    monkeypatch.setenv("PASSED", "on")
    (tmp_path / ".env").write_text("WEB=a.test/web")
    made = await plan(
        """
        x-shared: &shared {networks: [inside], init: true}
        services:
          web:
            <<: *shared
            image: $WEB
            command: serve --name 'a b'
            expose: [80, 81/tcp]
            depends_on: [db]
            healthcheck: {test: [CMD, probe, now], interval: 1s}
          default:
            <<: *shared
            image: a.test/${SAMPLE_METADATA_KIND}:${TAG:-1}
            command: tail -f /dev/null
            working_dir: /app
            environment: {VERSION: 1.10, ANSWER: no, PASSED: null, ABSENT: null}
            mem_limit: 0.5gb
            volumes: ["./data:/data:ro"]
          db: {<<: *shared, image: db, x-local: true, entrypoint: [db], expose: [5], user: 1000}
        networks: {inside: {internal: true}}
        x-fumehood: {limits: {processes: 64}, canaries: [KEY]}
        """,
        {"kind": "agent"},
    )
    assert made.manifest == {
        "image": "a.test/agent:1",
        "user": "root",
        "env": {"VERSION": "1.10", "ANSWER": "no", "PASSED": "on"},
        "limits": {"memory": "0.5g", "processes": 64},
        "mounts": [{"source": "./data", "target": "/data"}],
        "canaries": ["KEY"],
        "services": {
            "db": {"image": "db", "command": ["db"], "user": "user", "ports": [5]},
            "web": {
                "image": "a.test/web",
                "command": ["serve", "--name", "a b"],
                "user": "root",
                "ports": [80, 81],
                "ready": {"command": ["probe", "now"], "within": "5m"},
            },
        },
    }
    assert list(made.manifest["services"]) == ["db", "web"]
    assert (made.cwd, asked) == ("/app", {"a.test/web": True, "a.test/agent:1": True, "db": False})


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", ("user", "/app", ["enter", "serve"])),
        ("command: other", ("user", "/app", ["enter", "other"])),
        ("command: []", ("user", "/app", ["enter"])),
        ("entrypoint: own", ("user", "/app", ["own"])),
        ("entrypoint: []", ("user", "/app", [])),
        ("user: root", ("root", "/app", ["enter", "serve"])),
        ("working_dir: /b", ("user", "/b", ["enter", "serve"])),
    ],
)
async def test_the_image_fills_in_what_a_service_leaves_out(plan, line, expected):
    made = await plan(f"{ALONE}    {line}".replace("a.test/b", "a.test/app"))
    assert (made.user, made.cwd, made.manifest.get("command", [])[4:]) == expected


async def test_what_an_image_asks_for_is_refused_by_name_too(plan):
    text = "services: {default: {image: a}, db: {image: a.test/db, expose: [1]}}\n"
    with pytest.raises(FumehoodError) as caught:
        await plan(text + "networks: {default: {internal: true}}")
    assert "services.db.command: is missing, and the image has none" in caught.value.message
    assert "services.db.user: the image's USER is 'postgres'" in caught.value.message


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ("build: .", "build"),
        ("privileged: true", "privileged"),
        ("cap_add: [SYS_ADMIN]", "cap_add"),
        ("ports: ['80:80']", "ports"),
        ("volumes: ['./a:/a']", "volumes"),
        ("volumes: ['named:/a:ro']", "volumes"),
        ("cpus: 1.0", "cpus"),
        ("deploy: {resources: {reservations: {devices: []}}}", "deploy.resources.reservations"),
        ("user: postgres", "user"),
        ("restart: always", "restart"),
        ("never_heard_of: 1", "never_heard_of"),
    ],
)
async def test_what_cannot_be_honoured_is_refused_by_name(plan, asked, line, key):
    with pytest.raises(FumehoodError, match=f"compose.yaml: services.default.{key}: ") as caught:
        await plan(f"{ALONE}    {line}")
    assert (caught.value.code, caught.value.message.count("\n"), asked) == ("refused", 0, {})


async def test_a_loss_can_be_accepted_and_the_vm_driver_has_fewer(plan):
    assert "vm" not in (await plan(f"{ALONE}    cpus: 2\nx-fumehood: {{ignore: [cpus]}}")).manifest
    made = await plan(f"{ALONE}    cpus: 2.0\n    user: postgres\nx-fumehood: {{driver: vm}}")
    assert (made.manifest["vm"], made.user, made.has_many_users) == ({"cpus": 2}, "postgres", True)


@pytest.mark.parametrize(
    ("line", "key"),
    [
        *((f"cpus: {it}", "cpus") for it in ("0.5", "1.5", "0", "many")),
        ("deploy: {resources: {limits: {cpus: '0.5'}}}", "deploy.resources.limits.cpus"),
    ],
)
async def test_a_share_of_a_processor_is_never_rounded(plan, line, key):
    with pytest.raises(FumehoodError, match=f"services.default.{key}: .* whole number"):
        await plan(f"{ALONE}    {line}\nx-fumehood: {{driver: vm}}")


async def test_the_network_is_never_changed_in_silence(plan):
    online = "services: {default: {image: a}}\n"
    with pytest.raises(FumehoodError, match="network_mode: Docker would give it the internet"):
        await plan(online)
    made = await plan(online + "x-fumehood: {network: {mode: observe}}")
    assert made.manifest["network"] == {"mode": "observe"}
    with pytest.raises(FumehoodError, match=r"networks\.default\.ipam"):
        await plan(online + "networks: {default: {internal: true, ipam: {}}}")
    with pytest.raises(FumehoodError, match="cannot be kept from each other"):
        await plan(ALONE + "  db: {image: a, command: a, expose: [1], network_mode: none}")


async def test_a_file_is_read_as_people_type_it(plan, tmp_path):
    (tmp_path / ".env").write_text("\ufeffSOURCE=./a\r\n")
    made = await plan(
        f"\ufeff{ALONE}    privileged: False\n    cpus: 1\n"
        "    volumes: [{type: bind, source: $SOURCE, target: /a, read_only: True}]\n"
        "x-fumehood: {ignore: cpus, limits: {bestEffortMemory: TRUE}}"
    )
    assert made.manifest["mounts"] == [{"source": "./a", "target": "/a"}]
    assert made.manifest["limits"] == {"bestEffortMemory": True}


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("", "it has no services"),
        ("[1]", "it must be keys with values"),
        ("services: 3", "services must be keys with values"),
        ("services: {a: b}", "services.a must be keys with values"),
        ("a: [", "line 1"),
        ("services: {a: {image: '${A:?set it}'}}", "A is not set: set it"),
        (f"{ALONE}    network_mode: host", "line 5: network_mode is given twice"),
        (f"{ALONE}    depends_on: [db]", "there is no service db"),
    ],
)
async def test_a_broken_file_is_named_with_the_cause(plan, text, why):
    with pytest.raises(FumehoodError, match=rf"(?s)compose\.yaml.*{why}") as caught:
        await plan(text)
    assert caught.value.code == "bad-manifest"


async def test_a_dockerfile_is_refused_and_a_config_object_is_read(plan):
    with pytest.raises(FumehoodError, match="does not build Dockerfiles"):
        await plan("FROM scratch", name="Dockerfile")
    service = ComposeService(image="a", network_mode="none", environment={"A": "$B"}, init=True)
    made = await plan_for(ComposeConfig(services={"main": service}), {})
    assert (made.name, made.manifest["env"]) == ("main", {"A": "$B"})


def test_variables_are_read_as_compose_reads_them():
    text = "$A ${A} $$A ${E:-d} ${E-d}| ${U-d} ${A:+y} ${U+y}| ${U:-$A} 5$"
    assert interpolate(text, {"A": "a", "E": ""}) == "a a $A d | d y | a 5$"
