"""Reads `busy_cluster` of mod.rs, at the address given, with every reading call of yarn-api-client."""

import sys

from yarn_api_client import ResourceManager
from yarn_api_client.errors import APIError


def check_cluster(manager: ResourceManager) -> None:
    assert manager.cluster_information().data["clusterInfo"]["haState"] == "ACTIVE"
    assert manager.cluster_metrics().data["clusterMetrics"]["appsRunning"] == 3
    nodes = manager.cluster_nodes(states=["RUNNING"]).data["nodes"]["node"]
    assert len(nodes) == 2
    assert manager.cluster_node(nodes[1]["id"]).data["node"]["id"] == nodes[1]["id"]
    passes = manager.scheduler_activities(nodes[0]["id"], "diagnostic").data["activities"]
    assert passes["allocations"][0]["root"]["name"] == "root"


def check_queues(manager: ResourceManager) -> None:
    assert manager.cluster_scheduler_queue("missing") is None
    partition = manager.cluster_queue_partition(manager.cluster_scheduler_queue("adhoc"), "")
    assert manager.cluster_scheduler_queue_availability(partition, 25)
    assert not manager.cluster_scheduler_queue_availability(partition, 24)


def check_applications(manager: ResourceManager) -> None:
    assert len(manager.cluster_applications(states=["ACCEPTED"]).data["apps"]["app"]) == 3
    counts = manager.cluster_application_statistics(["FAILED"]).data["appStatInfo"]["statItem"]
    assert [item["count"] for item in counts] == [1]
    found = manager.cluster_applications(state="RUNNING", queue="batch", name="capped", limit=5)
    [app] = [app["id"] for app in found.data["apps"]["app"]]
    assert manager.cluster_application(app).data["app"]["runningContainers"] == 3
    assert manager.cluster_application_state(app).data == {"state": "RUNNING"}
    assert manager.cluster_get_application_queue(app).data == {"queue": "root.eng.batch"}
    assert manager.cluster_get_application_priority(app).data == {"priority": 0}
    [timeout] = manager.cluster_application_timeouts(app).data["timeouts"]["timeout"]
    assert manager.cluster_application_timeout(app, "LIFETIME").data["timeout"] == timeout
    activities = manager.application_activities(
        app, max_time=1, actions=["refresh", "get"], limit=1
    )
    assert activities.data["appActivities"]["allocations"][0]["allocationState"] == "REJECTED"
    check_attempt(manager, app)
    try:
        manager.cluster_application_kill(app)
    except APIError:
        assert manager.cluster_application_state(app).data == {"state": "RUNNING"}
    else:
        raise AssertionError("the port took a change")


def check_attempt(manager: ResourceManager, app: str) -> None:
    [attempt] = manager.cluster_application_attempts(app).data["appAttempts"]["appAttempt"]
    name = attempt["appAttemptId"]
    assert manager.cluster_application_attempt_info(app, name).data["appAttempt"] == attempt
    listed = manager.cluster_application_attempt_containers(app, name).data["containers"]
    names = {container["containerId"] for container in listed["container"]}
    assert len(names) == 3
    one = manager.cluster_application_attempt_container_info(app, name, names.pop())
    assert one.data["container"]["allocatedMB"] == 1024


if __name__ == "__main__":
    for check in (check_cluster, check_queues, check_applications):
        check(ResourceManager([sys.argv[1]]))
