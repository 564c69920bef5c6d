"""The double, driven by the real SDK: its emitter, patch builders and graph client."""

import json
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
import trustme
from datahub.configuration.common import OperationalError
from datahub.emitter.mcp import MetadataChangeProposalWrapper
from datahub.emitter.rest_emitter import DatahubRestEmitter, EmitMode
from datahub.metadata import schema_classes as models
from datahub.specific.dashboard import DashboardPatchBuilder
from datahub.specific.datajob import DataJobPatchBuilder
from datahub.specific.dataset import DatasetPatchBuilder

from tests.support.datahub import FakeDataHub, editor


def dataset(name, platform="athena", env="PROD"):
    return f"urn:li:dataset:(urn:li:dataPlatform:{platform},{name},{env})"


def column(table, name):
    return f"urn:li:schemaField:({table},{name})"


ORDERS = dataset("shop.orders")
USERS = dataset("shop.users")
FILES = dataset("bucket/raw~1/orders", "s3")
MODEL = dataset("shop.orders", "dbt")
FLOW = "urn:li:dataFlow:(airflow,etl,prod)"
JOB = f"urn:li:dataJob:({FLOW},load)"
EARLIER_JOB = f"urn:li:dataJob:({FLOW},extract)"
DASHBOARD = "urn:li:dashboard:(looker,sales)"
CHECK = "urn:li:assertion:a"
INCIDENT = "urn:li:incident:i"
PROPERTY = "urn:li:structuredProperty:retention"
ANN = "urn:li:corpuser:ann"
STAMP = {"time": 1, "actor": ANN}
LIVE = {"removed": False}
INCIDENT_INFO = {
    "type": "CUSTOM",
    "entities": [ORDERS],
    "status": {"state": "ACTIVE", "lastUpdated": STAMP},
    "created": STAMP,
}


@pytest.fixture
def hub():
    with FakeDataHub() as running:
        yield running


def emitter(hub, **options):
    return DatahubRestEmitter(hub.url, retry_max_times=0, openapi_ingestion=False, **options)


def send(hub, *proposals, **options):
    emitter(hub, **options).emit_mcps(list(proposals), emit_mode=EmitMode.SYNC_PRIMARY)


def refusal(hub, *proposals, **options):
    """The response to a batch that must fail, or None if there was none."""
    with pytest.raises(OperationalError) as caught:
        send(hub, *proposals, **options)
    return caught.value.__cause__.response


def proposal(urn, name, value, change_type="UPSERT", **fields):
    text = value if isinstance(value, str) else json.dumps(value)
    content_type = "application/json-patch+json" if change_type == "PATCH" else "application/json"
    return models.MetadataChangeProposalClass(
        **{"entityType": urn.split(":")[2], **fields},
        entityUrn=urn,
        changeType=change_type,
        aspectName=name,
        aspect=models.GenericAspectClass(text.encode(), content_type),
    )


def status(urn=ORDERS, removed=False):
    return proposal(urn, "status", {"removed": removed})


def add(urn, name, path, value):
    return proposal(urn, name, [{"op": "add", "path": path, "value": value}], "PATCH")


def check(urn=CHECK, **fields):
    custom = {"type": "lineferry", "entity": ORDERS, **fields}
    return proposal(urn, "assertionInfo", {"type": "CUSTOM", "customAssertion": custom})


def run_event(millis=1, outcome="SUCCESS", urn=CHECK, result=None, **fields):
    event = {
        "timestampMillis": millis,
        "runId": "r",
        "assertionUrn": urn,
        "asserteeUrn": ORDERS,
        "status": "COMPLETE",
        "result": {"type": outcome, **(result or {})},
    }
    return proposal(urn, "assertionRunEvent", event | fields)


def upstreams(downstream, *tables):
    builder = DatasetPatchBuilder(downstream)
    for table in tables:
        builder.add_upstream_lineage(models.UpstreamClass(table, "TRANSFORMED"))
    return builder.build()


def column_lineage(upstream, *downstreams, confidence=1.0):
    return models.FineGrainedLineageClass(
        "FIELD_SET", "FIELD", [upstream], list(downstreams), confidenceScore=confidence
    )


def tag(name):
    return models.TagAssociationClass(f"urn:li:tag:{name}")


def define_property(hub):
    definition = {
        "qualifiedName": "retention",
        "valueType": "urn:li:dataType:datahub.number",
        "entityTypes": ["urn:li:entityType:datahub.dataset"],
    }
    hub.put(PROPERTY, "propertyDefinition", definition)


class TestServing:
    def test_config_needs_no_token_but_reads_and_writes_do(self):
        with FakeDataHub(version="v1.3.0", token="secret") as hub:
            config = emitter(hub).get_server_config()
            assert config["versions"]["acryldata/datahub"]["version"] == "v1.3.0"
            response = refusal(hub, status(), token="wrong")
            assert (response.status_code, response.text[0]) == (401, "<")
            with pytest.raises(requests.HTTPError, match="401"):
                emitter(hub).to_graph().get_aspect(ORDERS, models.StatusClass)
            send(hub, status(), token="secret")
            assert hub.requests[-1].headers["authorization"] == "Bearer secret"
            assert hub.proposals == [(ORDERS, "status", "UPSERT")]

    def test_an_editor_is_refused_a_whole_batch_and_told_which_urns(self, hub):
        hub.may_edit = editor
        response = refusal(hub, status(), check())
        assert (response.status_code, hub.urns()) == (403, set())
        assert response.json()["message"].endswith(f"entity: HttpStatus: 403 Urn: {CHECK}")

    def test_stop_closes_open_connections_and_start_keeps_port_and_state(self, hub):
        client, url = emitter(hub), hub.url
        client.emit_mcps([status()])
        hub.stop()
        with pytest.raises(OperationalError, match="refused"):
            client.emit_mcps([status(USERS)])
        hub.start()
        client.emit_mcps([status(FILES)])
        assert (hub.url, hub.urns()) == (url, {ORDERS, FILES})

    def test_wipe_forgets_all_metadata(self, hub):
        send(hub, status(), run_event())
        hub.wipe()
        assert (hub.snapshot(), hub.urns(), hub.events(CHECK)) == ({}, set(), [])

    def test_tls_outlives_a_client_that_distrusts_it(self, tmp_path):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        with FakeDataHub(ssl_context=context) as hub, requests.Session() as session:
            session.trust_env = False
            with pytest.raises(requests.exceptions.SSLError):
                session.get(f"{hub.url}/config")
            assert session.get(f"{hub.url}/config", verify=str(tmp_path / "ca.pem")).ok

    def test_concurrent_patches_all_land(self, hub):
        tables = [dataset(f"shop.t{number}") for number in range(40)]
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda table: send(hub, *upstreams(ORDERS, table)), tables))
        assert hub.edges(hidden=True) == {(table, ORDERS) for table in tables}

    def test_latency_delays_the_reply(self, hub):
        hub.latency = 0.05
        started = time.monotonic()
        send(hub, status())
        assert time.monotonic() - started >= 0.05

    def test_runs_as_a_process(self):
        command = [sys.executable, "-m", "tests.support.datahub", "--latency", "0.001"]
        root = Path(__file__).parents[2]
        with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as process:
            try:
                url = process.stdout.readline().strip()
                assert requests.get(f"{url}/config").json()["noCode"] == "true"
            finally:
                process.terminate()


class TestValidation:
    def test_an_empty_batch_succeeds(self, hub):
        url = f"{hub.url}/aspects?action=ingestProposalBatch"
        assert requests.post(url, json={"proposals": []}).json() == {"value": "success"}

    def test_urns_are_stored_verbatim(self, hub):
        korean = dataset("db.주문")
        send(hub, status(korean), status(dataset("Db.T")), status(dataset("db.t")))
        emitter(hub).emit_mcp(status(korean))
        escaped_twice = dataset(r"db.\uc8fc\ubb38")
        assert hub.urns("dataset") == {korean, escaped_twice, dataset("Db.T"), dataset("db.t")}

    @pytest.mark.parametrize(
        ("bad", "reason"),
        [
            (status(dataset("주" * 55)), "longer than 512"),
            (status(dataset("a\u241fb")), "U+241F"),
            (status(dataset("")), "empty part"),
            (status(dataset("a(b")), "unbalanced"),
            (status(dataset("a,b")), "4 parts"),
            (status(dataset("a", env="LIVE")), "FabricType"),
            (status("urn:li:tag:x "), "whitespace"),
            (status("urn:li:spaceship:x"), "unknown entity type"),
            (proposal(USERS, "globalTags", "[{", "PATCH"), "Invalid JSON Patch"),
            (proposal(USERS, "globalTags", {"op": "add"}, "PATCH"), "Invalid JSON Patch"),
        ],
    )
    def test_silent_drops_are_recorded(self, hub, bad, reason):
        send(hub, bad, status())
        [skip] = hub.skipped
        assert (skip.urn, hub.urns()) == (bad.entityUrn, {ORDERS})
        assert reason in skip.reason

    @pytest.mark.parametrize(
        ("bad", "code", "message"),
        [
            (proposal(USERS, "status", '{"주": 1}'), 400, "bytes"),
            (run_event(result={"actualAggValue": float("nan")}), 500, "NaN"),
            (run_event(result={"actualAggValue": 1e39}), 422, "32-bit"),
            (run_event(result={"colour": "red"}), 422, "/result/colour :: unrecognized field"),
            (run_event(result={"nativeResults": {"n": 3}}), 422, "/result/nativeResults/n"),
            (run_event(result={"rowCount": 2**63}), 422, "64-bit"),
            (run_event(result={"rowCount": None}), 422, "/result/rowCount"),
            (run_event(outcome="WARN"), 422, "not an enum symbol"),
            (run_event(asserteeUrn=JOB), 422, "is not a dataset"),
            (run_event(asserteeUrn=dataset("f(x)")), 422, "raw comma or parenthesis"),
            (proposal(USERS, "ownership", {}), 422, "/owners :: field is required"),
            (proposal(USERS, "globalTags", {"tags": [{"tag": "pii"}]}), 422, "not a URN"),
            (proposal(JOB, "dataJobInfo", {"name": "x", "type": "SQL"}), 422, "/type"),
            (proposal(USERS, "status", LIVE, entityType="dataJob"), 422, "does not match"),
            (proposal("urn:li:tag:a", "tagKey", {"name": "b"}), 422, "does not match"),
            (proposal(USERS, "assertionInfo", {}), 422, "Unknown aspect"),
            (status(INCIDENT), 422, "Unknown aspect"),
            (add(INCIDENT, "incidentInfo", "/title", "x"), 500, "not supported"),
            (add(CHECK, "assertionRunEvent", "/runId", "x"), 500, "not supported"),
        ],
    )
    def test_one_bad_proposal_fails_the_batch_before_any_write(self, hub, bad, code, message):
        response = refusal(hub, status(), run_event(), bad)
        assert (response.status_code, hub.snapshot(), hub.proposals) == (code, {}, [])
        assert message in response.json()["message"]

    @pytest.mark.parametrize(
        ("too_old", "new_enough", "newer"),
        [
            ("v0.13.3", "v0.14.0", check()),
            (
                "v0.15.0",
                "v1.0.0",
                proposal(INCIDENT, "incidentInfo", INCIDENT_INFO | {"startedAt": 1}),
            ),
            ("v1.5.0", "v1.6.0", run_event(result={"severity": "LOW"})),
            ("v1.6.0", "v1.7.0", check(nativeType="not_null")),
            ("v1.6.0", "a-branch", proposal(CHECK, "ownership", {"owners": []})),
        ],
    )
    def test_a_version_knows_only_its_own_fields(self, too_old, new_enough, newer):
        with FakeDataHub(too_old) as old, FakeDataHub(new_enough) as new:
            assert refusal(old, newer).status_code == 422
            send(new, newer)
            assert len(new.proposals) == 1

    def test_unknown_fields_can_be_trimmed_instead(self):
        with FakeDataHub("v1.5.0", trim_unknown_fields=True) as hub:
            send(hub, run_event(result={"severity": "LOW", "colour": "red"}))
            assert hub.events(CHECK)[0]["result"] == {"type": "SUCCESS"}

    def test_unions_survive_a_round_trip(self, hub):
        kind = models.SchemaFieldDataTypeClass(models.NumberTypeClass())
        schema = models.SchemaMetadataClass(
            schemaName="orders",
            platform="urn:li:dataPlatform:athena",
            version=0,
            hash="",
            platformSchema=models.OtherSchemaClass(""),
            fields=[models.SchemaFieldClass("id", kind, "int")],
        )
        send(hub, MetadataChangeProposalWrapper(entityUrn=ORDERS, aspect=schema))
        assert emitter(hub).to_graph().get_aspect(ORDERS, type(schema)) == schema

    def test_put_validates_and_stays_out_of_the_record(self, hub):
        with pytest.raises(ValueError, match="unrecognized field"):
            hub.put(ORDERS, "status", {"gone": True})
        hub.put(ORDERS, "status", LIVE)
        hub.aspect(ORDERS, "status").clear()
        assert (hub.aspect(ORDERS, "status"), hub.proposals) == (LIVE, [])

    def test_create_never_overwrites(self, hub):
        send(hub, proposal(ORDERS, "status", LIVE, "CREATE"))
        again = (ORDERS, "status", {"removed": True}, "CREATE")
        assert refusal(hub, proposal(*again)).status_code == 422
        send(hub, proposal(*again, headers={"If-None-Match": "*"}))
        assert (hub.aspect(ORDERS, "status"), len(hub.proposals)) == (LIVE, 1)


class TestPatches:
    def test_edges_accumulate_until_removed_or_replaced(self, hub):
        send(hub, *upstreams(ORDERS, FILES), *upstreams(ORDERS, USERS, FILES))
        assert len(hub.aspect(ORDERS, "upstreamLineage")["upstreams"]) == 2
        removal = DatasetPatchBuilder(ORDERS).remove_upstream_lineage(FILES)
        send(hub, *removal.remove_upstream_lineage(MODEL).build())
        assert hub.edges(hidden=True) == {(USERS, ORDERS)}
        send(hub, proposal(ORDERS, "upstreamLineage", {"upstreams": []}))
        assert hub.edges(hidden=True) == set()

    @pytest.mark.parametrize(
        ("builder", "urn", "name"),
        [
            (DatasetPatchBuilder, ORDERS, "upstreamLineage"),
            (DataJobPatchBuilder, JOB, "dataJobInputOutput"),
        ],
    )
    def test_column_edges_merge_with_the_lowest_confidence(self, hub, builder, urn, name):
        first, second, target = column(FILES, "a"), column(USERS, "b"), column(ORDERS, "c")
        for lineage in (
            column_lineage(first, target, confidence=0.2),
            column_lineage(second, target),
        ):
            send(hub, *builder(urn).add_fine_grained_lineage(lineage).build())
        [entry] = hub.aspect(urn, name)["fineGrainedLineages"]
        assert (entry["upstreams"], entry["confidenceScore"]) == ([first, second], 0.2)
        send(hub, *builder(urn).remove_fine_grained_lineage(column_lineage(first, target)).build())
        assert hub.column_edges() == {(second, target)}

    def test_a_stored_entry_with_two_downstreams_fails_late(self, hub):
        entry = column_lineage(column(USERS, "a"), column(ORDERS, "b"), column(ORDERS, "c"))
        stored = {"upstreams": [], "fineGrainedLineages": [entry.to_obj()]}
        hub.put(ORDERS, "upstreamLineage", stored)
        assert refusal(hub, status(), *upstreams(ORDERS, USERS), run_event()).status_code == 500
        assert hub.proposals == [(CHECK, "assertionRunEvent", "UPSERT")]
        assert hub.aspect(ORDERS, "status") is None

    def test_an_old_server_cannot_patch_a_jobs_columns(self):
        lineage = column_lineage(column(USERS, "a"), column(ORDERS, "b"))
        patch = DataJobPatchBuilder(JOB).add_fine_grained_lineage(lineage)
        with FakeDataHub("v0.14.1") as old, FakeDataHub("v0.15.0") as new:
            assert refusal(old, *patch.build()).status_code == 500
            send(new, *patch.build())
            assert len(new.column_edges()) == 1

    def test_an_old_server_keeps_only_the_last_patch_of_a_batch(self):
        with FakeDataHub("v0.14.1") as hub:
            send(hub, *upstreams(ORDERS, USERS), *upstreams(ORDERS, FILES))
            assert hub.edges(hidden=True) == {(FILES, ORDERS)}

    def test_an_old_server_cannot_patch_siblings(self):
        with FakeDataHub("v1.2.0") as hub:
            patch = DatasetPatchBuilder(ORDERS).add_sibling(MODEL)
            assert refusal(hub, *patch.build()).status_code == 500

    @pytest.mark.parametrize(("version", "left"), [("v1.5.0", 1), ("v1.6.0", 2)])
    def test_owner_patches_damage_custom_roles(self, version, left):
        roles = [
            {"owner": ANN, "type": "CUSTOM", "typeUrn": f"urn:li:ownershipType:{role}"}
            for role in "ab"
        ]
        bob = {"owner": "urn:li:corpuser:bob", "type": "NONE"}
        removal = [{"op": "remove", "path": f"/owners/{ANN}/CUSTOM"}]
        with FakeDataHub(version) as hub:
            hub.put(ORDERS, "ownership", {"owners": roles})
            send(hub, add(ORDERS, "ownership", "/owners/urn:li:corpuser:bob/NONE", bob))
            assert len(hub.aspect(ORDERS, "ownership")["owners"]) == left + 1
            send(hub, proposal(ORDERS, "ownership", removal, "PATCH"))
            assert hub.aspect(ORDERS, "ownership")["owners"] == [bob]

    def test_envelopes_leave_other_peoples_entries(self, hub):
        theirs = {
            "globalTags": {"tags": [{"tag": "urn:li:tag:theirs"}]},
            "glossaryTerms": {"terms": [{"urn": "urn:li:glossaryTerm:a"}], "auditStamp": STAMP},
            "ownership": {"owners": [{"owner": ANN, "type": "BUSINESS_OWNER"}]},
            "structuredProperties": {"properties": []},
        }
        define_property(hub)
        for name, value in theirs.items():
            hub.put(ORDERS, name, value)
        before = hub.snapshot()
        adding = DatasetPatchBuilder(ORDERS).add_tag(tag("ours"))
        adding.add_term(models.GlossaryTermAssociationClass("urn:li:glossaryTerm:b"))
        adding.add_owner(models.OwnerClass("urn:li:corpuser:bob", "TECHNICAL_OWNER"))
        adding.set_structured_property(PROPERTY, 30.0)
        send(hub, *adding.build(), *adding.build())
        assert [len(next(iter(hub.aspect(ORDERS, n).values()))) for n in theirs] == [2, 2, 2, 1]
        removing = DatasetPatchBuilder(ORDERS).remove_tag("urn:li:tag:ours").remove_term("b")
        removing.remove_owner("urn:li:corpuser:bob").remove_structured_property(PROPERTY)
        send(hub, *removing.build())
        assert hub.snapshot() == before

    def test_an_old_server_takes_plain_arrays_and_drops_envelopes(self):
        owner = {"owner": ANN, "type": "TECHNICAL_OWNER"}
        with FakeDataHub("v1.5.0") as hub:
            send(
                hub,
                *DatasetPatchBuilder(ORDERS).add_tag(tag("enveloped")).build(),
                add(ORDERS, "globalTags", "/tags/urn:li:tag:x", {"tag": "urn:li:tag:x"}),
                add(ORDERS, "ownership", f"/owners/{ANN}/TECHNICAL_OWNER", owner),
            )
            assert hub.aspect(ORDERS, "globalTags") == {"tags": [{"tag": "urn:li:tag:x"}]}
            assert hub.aspect(ORDERS, "ownership")["owners"] == [owner]
            assert [skip.aspect_name for skip in hub.skipped] == ["globalTags"]

    def test_a_plain_patch_keeps_one_tag_from_two_sources(self, hub):
        tags = [{"tag": "urn:li:tag:a", "attribution": STAMP | {"source": s}} for s in (ANN, JOB)]
        hub.put(ORDERS, "globalTags", {"tags": tags})
        send(hub, add(ORDERS, "globalTags", "/tags/urn:li:tag:b", {"tag": "urn:li:tag:b"}))
        assert hub.aspect(ORDERS, "globalTags")["tags"] == [*tags, {"tag": "urn:li:tag:b"}]

    @pytest.mark.parametrize("path", ["/tags//urn:li:tag:x", "/labels/urn:li:tag:x"])
    def test_the_patched_aspect_is_validated(self, hub, path):
        patch = add(ORDERS, "globalTags", path, {"tag": "urn:li:tag:x"})
        assert (refusal(hub, patch).status_code, hub.urns()) == (422, set())

    def test_a_structured_property_must_suit_its_definition(self, hub):
        def setting(value):
            return DatasetPatchBuilder(ORDERS).set_structured_property(PROPERTY, value).build()

        assert "Definition" in refusal(hub, *setting(30.0)).text
        define_property(hub)
        assert "takes one value" in refusal(hub, *setting([1.0, 2.0])).text
        assert "does not take" in refusal(hub, *setting("long")).text

    def test_properties_and_siblings(self, hub):
        hub.put(ORDERS, "datasetProperties", {"description": "Theirs"})
        patch = DatasetPatchBuilder(ORDERS).add_custom_property("a/b", "1").set_display_name("O")
        send(hub, *patch.add_sibling(MODEL, primary=True).build())
        properties = hub.aspect(ORDERS, "datasetProperties")
        assert (properties["description"], properties["name"]) == ("Theirs", "O")
        assert properties["customProperties"] == {"a/b": "1"}
        assert hub.aspect(ORDERS, "siblings") == {"siblings": [MODEL], "primary": True}
        assert hub.siblings(ORDERS) == {MODEL}

    def test_snapshots_ignore_the_order_of_patches(self, hub):
        patches = [*upstreams(ORDERS, USERS), *upstreams(ORDERS, FILES)]
        patches += [run_event(messageId="a"), run_event(messageId="b")]
        for source, target in ["ax", "bx", "ay"]:
            lineage = column_lineage(column(USERS, source), column(ORDERS, target))
            patches += DatasetPatchBuilder(ORDERS).add_fine_grained_lineage(lineage).build()
        with FakeDataHub() as other:
            send(hub, *patches)
            send(other, *reversed(patches))
            assert hub.snapshot() == other.snapshot()
            send(other, *upstreams(ORDERS, MODEL))
            assert hub.snapshot() != other.snapshot()


class TestViews:
    def test_lineage_hides_missing_and_removed_ends(self, hub):
        send(hub, *upstreams(ORDERS, USERS))
        assert (hub.urns(), hub.edges()) == ({ORDERS}, set())
        key = {"platform": "urn:li:dataPlatform:athena", "name": "shop.users", "origin": "PROD"}
        send(hub, proposal(USERS, "datasetKey", key))
        assert hub.edges() == {(USERS, ORDERS)}
        send(hub, status(USERS, removed=True), proposal(USERS, "datasetKey", key))
        assert (hub.edges(), hub.edges(hidden=True)) == (set(), {(USERS, ORDERS)})

    def test_jobs_and_dashboards_have_edges_in_both_kinds_of_array(self, hub):
        hub.put(JOB, "dataJobInputOutput", {"inputDatasets": [FILES], "outputDatasets": []})
        job = DataJobPatchBuilder(JOB).remove_input_dataset(FILES).add_input_dataset(USERS)
        job.add_output_dataset(ORDERS).add_input_datajob(EARLIER_JOB)
        dashboard = DashboardPatchBuilder(DASHBOARD).add_dataset_edge(ORDERS).add_datasets([USERS])
        send(hub, *job.build(), *dashboard.build())
        assert hub.edges(hidden=True) == {
            (FILES, JOB),
            (USERS, JOB),
            (EARLIER_JOB, JOB),
            (JOB, ORDERS),
            (ORDERS, DASHBOARD),
            (USERS, DASHBOARD),
        }

    def test_exactly_one_dbt_upstream_makes_a_sibling(self, hub):
        send(hub, *upstreams(ORDERS, MODEL, FILES))
        send(hub, *upstreams(USERS, MODEL, dataset("other", "dbt")))
        assert (hub.siblings(ORDERS), hub.siblings(MODEL)) == ({MODEL}, {ORDERS})
        assert hub.siblings(USERS) == set()

    @pytest.mark.parametrize(("version", "joins"), [("v1.2.0", True), ("v1.3.0", False)])
    def test_a_table_stays_paired_with_its_first_node(self, version, joins):
        renamed = dataset("renamed", "dbt")
        with FakeDataHub(version) as hub:
            for node in (MODEL, renamed):
                hub.put(
                    ORDERS, "upstreamLineage", {"upstreams": [{"dataset": node, "type": "COPY"}]}
                )
            assert hub.siblings(ORDERS) == ({MODEL, renamed} if joins else {MODEL})

    def test_a_dbt_source_is_the_sibling_of_its_only_upstream(self, hub):
        send(hub, *upstreams(MODEL, ORDERS))
        assert hub.siblings(ORDERS) == set()
        hub.put(MODEL, "subTypes", {"typeNames": ["Source"]})
        assert hub.siblings(ORDERS) == {MODEL}

    @pytest.mark.parametrize("outcome", ["FAILURE", "ERROR", "INIT"])
    def test_health_follows_the_latest_event_of_each_linked_assertion(self, hub, outcome):
        other = "urn:li:assertion:b"
        send(hub, run_event(5), check(other), run_event(5, urn=other, asserteeUrn=USERS))
        assert (hub.health(ORDERS), hub.health(USERS)) == (None, None)
        send(hub, check(), run_event(4, outcome))
        assert hub.health(ORDERS) == "PASS"
        send(hub, run_event(6, outcome, other))
        assert hub.health(ORDERS) == "FAIL"
        send(hub, status(other, removed=True))
        assert (hub.health(ORDERS), list(hub.assertions(ORDERS))) == ("FAIL", [CHECK])
        send(hub, proposal(other, "assertionInfo", {"type": "CUSTOM"}))
        assert hub.health(ORDERS) == "PASS"

    def test_incidents_belong_to_their_entities(self, hub):
        send(hub, proposal(INCIDENT, "incidentInfo", INCIDENT_INFO))
        assert (hub.incidents(ORDERS), hub.incidents(USERS)) == ({INCIDENT: INCIDENT_INFO}, {})


class TestEvents:
    def test_identity_leaves_out_the_run_id(self, hub):
        whole_table = {"partition": "FULL_TABLE_SNAPSHOT", "type": "FULL_TABLE"}
        send(hub, run_event(2, runId="lost"), run_event(1), run_event(2, runId="kept"))
        assert [event["runId"] for event in hub.events(CHECK)] == ["kept", "r"]
        send(hub, run_event(2, messageId="m"), run_event(2, partitionSpec=whole_table))
        assert len(hub.events(CHECK)) == 4

    def test_events_can_lag_behind_their_key(self, hub):
        hub.event_delay = 60
        send(hub, run_event())
        assert (hub.urns(), hub.events(CHECK)) == ({CHECK}, [])
        hub.event_delay = 0
        assert len(hub.events(CHECK)) == 1

    @pytest.mark.parametrize(("sent", "stored"), [(16_777_217, 16_777_216), (0.1, 0.1), (0, 0)])
    def test_the_aggregate_is_a_float32(self, hub, sent, stored):
        send(hub, run_event(result={"actualAggValue": sent}))
        assert hub.events(CHECK)[0]["result"]["actualAggValue"] == stored

    @pytest.mark.parametrize(
        ("urn", "event"),
        [
            (ORDERS, models.OperationClass(1, "INSERT", 1)),
            (ORDERS, models.DatasetProfileClass(1, rowCount=3)),
            ("urn:li:dataProcessInstance:r", models.DataProcessInstanceRunEventClass(1, "STARTED")),
        ],
    )
    def test_other_time_series(self, hub, urn, event):
        send(hub, MetadataChangeProposalWrapper(entityUrn=urn, aspect=event))
        assert emitter(hub).to_graph().get_latest_timeseries_value(urn, type(event), {}) == event


class TestReads:
    def test_single_aspects_and_existence(self, hub):
        graph, odd = emitter(hub).to_graph(), dataset("b/a%2Cb 주문+", "s3")
        send(hub, status(odd, removed=True))
        assert graph.get_aspect(odd, models.StatusClass).removed
        assert graph.get_aspect(odd, models.OwnershipClass) is None
        assert (graph.exists(odd), graph.exists(USERS)) == (True, False)

    def test_batch_get_omits_the_absent_and_gives_the_latest_event(self, hub):
        send(hub, run_event(2), run_event(1))
        names = ["assertionKey", "assertionInfo", "assertionRunEvent"]
        graph = emitter(hub).to_graph()
        found = graph.get_entities("assertion", [CHECK, "urn:li:assertion:absent"], names)
        assert {urn: set(aspects) for urn, aspects in found.items()} == {
            CHECK: {"assertionKey", "assertionRunEvent"}
        }
        assert found[CHECK]["assertionRunEvent"][0].timestampMillis == 2

    def test_an_old_server_has_no_batch_get(self):
        with FakeDataHub("v0.13.3") as hub, pytest.raises(requests.HTTPError, match="404"):
            emitter(hub).to_graph().get_entities("dataset", [ORDERS], ["datasetKey"])

    def test_time_series_by_filter(self, hub):
        send(hub, run_event(1), run_event(2, asserteeUrn=USERS))
        latest = emitter(hub).to_graph().get_latest_timeseries_value
        kind = models.AssertionRunEventClass
        assert latest(CHECK, kind, {"asserteeUrn": ORDERS}).timestampMillis == 1
        assert latest(CHECK, kind, {"asserteeUrn": FILES}) is None

    @pytest.mark.parametrize(("limit", "expected"), [(9, [4, 3, 2]), (2, [4, 3])])
    def test_time_series_by_window(self, hub, limit, expected):
        send(hub, *(run_event(millis) for millis in range(1, 6)))
        query = {"urn": CHECK, "entity": "assertion", "aspect": "assertionRunEvent"}
        query |= {"startTimeMillis": 2, "endTimeMillis": 4, "limit": limit}
        reply = requests.post(f"{hub.url}/aspects?action=getTimeseriesAspectValues", json=query)
        events = [json.loads(item["aspect"]["value"]) for item in reply.json()["value"]["values"]]
        assert [event["timestampMillis"] for event in events] == expected


class TestFaults:
    @pytest.mark.parametrize(
        ("kind", "code", "stored"),
        [
            *[(code, code, set()) for code in (403, 404, 413, 429, 500, 502, 503)],
            ("reset", None, set()),
            ("reset_after_write", None, {ORDERS, CHECK}),
            ("timeseries_only", 500, {CHECK}),
        ],
    )
    def test_a_fault_strikes_once(self, hub, kind, code, stored):
        hub.fail(kind)
        response = refusal(hub, status(), run_event())
        assert (getattr(response, "status_code", None), hub.urns()) == (code, stored)
        send(hub, status(), run_event())
        assert hub.urns() == {ORDERS, CHECK}

    def test_a_hang_outlasts_the_timeout(self, hub):
        hub.fail("hang", seconds=60)
        assert refusal(hub, status(), timeout_sec=1) is None
        assert hub.urns() == {ORDERS}

    def test_a_login_page_fools_the_sdk(self, hub):
        hub.fail("html")
        send(hub, status())
        assert hub.urns() == set()

    def test_faults_take_turns(self, hub):
        hub.fail(429, times=2, after=1, retry_after=7)
        hub.fail(503, times=None)
        send(hub, status())
        responses = [refusal(hub, status()) for _ in range(4)]
        assert [response.status_code for response in responses] == [429, 429, 503, 503]
        assert responses[0].headers["Retry-After"] == "7"
        hub.heal()
        send(hub, status(USERS))
        assert hub.urns() == {ORDERS, USERS}

    @pytest.mark.parametrize(("reads", "code"), [(False, 200), (True, 503)])
    def test_reads_are_struck_only_on_request(self, hub, reads, code):
        hub.fail(503, reads=reads)
        assert requests.get(f"{hub.url}/config").status_code == code

    @pytest.mark.parametrize("code", [403, 422, 500])
    def test_a_rejected_proposal_always_fails_its_batch(self, hub, code):
        hub.reject(lambda urn, aspect: (urn, aspect) == (USERS, "status"), status=code)
        assert refusal(hub, status(FILES), status(USERS)).status_code == code
        send(hub, status())
        assert refusal(hub, status(USERS)).status_code == code
        assert hub.urns() == {ORDERS}

    def test_a_body_over_the_limit_gives_413(self, hub):
        send(hub, status())
        hub.max_body_bytes = len(hub.requests[-1].body)
        send(hub, status())
        assert refusal(hub, status(), status()).status_code == 413

    def test_a_misspelt_fault_is_an_error(self, hub):
        with pytest.raises(ValueError, match="neither"):
            hub.fail("rest")
