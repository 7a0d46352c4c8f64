"""`make drills`: send cases while each part of the service is killed in turn, and count what comes out."""

import itertools
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from cluster import WORKERS, Cluster
from install_servers import SERVERS
from measure import target
from prepgrade.services.station.client import Client
from stack import Api, OneMachine, until

from prepgrade.synthetic.examples import write_examples

DOWN_S = 3
FORMS = ({"photo": "wide.jpg"}, {"scan": "thin-ridge.stl"}, {"photo": "careful.jpg", "scan": "careful.stl"})


class Drill:
    def __init__(self, stack, teeth):
        self.stack, self.teeth, self.school = stack, teeth, Api.new_school(stack)
        self.client, self.numbers, self.accepted = Client(stack.url, self.school.key), itertools.count(), {}

    def send(self, count, pause_s=0.0):
        """As a station does: again and again under one idempotency key, until the service answers."""
        for number in itertools.islice(self.numbers, count):
            files = {medium: self.teeth / name for medium, name in FORMS[number % len(FORMS)].items()}
            answer = self.client.call("POST", "/v1/submissions", files, headers={"Idempotency-Key": str(number)})
            self.accepted[answer["id"]] = number % len(FORMS)
            time.sleep(pause_s)

    def strike(self, part, cases):
        """Seconds from the part's return until a new tooth, which needs every part, has its result."""
        sender = threading.Thread(target=self.send, args=(cases, 0.1))
        sender.start()
        time.sleep(1.5)
        if part == "wipe":
            redis = self.stack.environment["PREPGRADE_BROKER_URL"]
            subprocess.run(
                [SERVERS / "bin/redis-cli", "-u", redis.replace("//:", "//default:"), "flushall"],
                check=True,
                capture_output=True,
            )
        else:
            self.stack.kill(part)
            time.sleep(DOWN_S)
            self.stack.start(part)
        returned, files = time.monotonic(), {medium: self.teeth / name for medium, name in FORMS[2].items()}
        probe = self.probing.call("POST", "/v1/submissions", files)["id"]
        until(lambda: self.probing.call("GET", f"/v1/submissions/{probe}")["state"] == "done", 120, 0.3)
        resumed = time.monotonic() - returned
        sender.join()
        return resumed

    def run(self, parts, cases):
        self.probing = Client(self.stack.url, Api.new_school(self.stack).key)
        met = [
            target(f"seconds to resume after {part}", self.strike(part, cases // len(parts)), at_most=30)
            for part in parts
        ]
        self.send(cases - len(self.accepted))
        for state in ("queued", "running"):
            until(
                lambda state=state: not self.school.ok("GET", "/v1/submissions", params={"state": state})["items"],
                900,
                1,
            )
        stored = [item["id"] for item in self.school.everything("/v1/submissions")]
        outcomes = Counter()
        for own_id in stored:
            runs = self.school.ok("GET", f"/v1/submissions/{own_id}/history")["results"]
            report = self.school.get(f"/v1/submissions/{own_id}/artefacts/report.html")
            if len(runs) == 1 and runs[0]["result"] and report.is_success:
                outcomes[self.accepted.get(own_id), runs[0]["result"]["cqs"]] += 1
        met.append(
            target(f"of {cases} cases, those with exactly one result and a report", outcomes.total(), at_least=cases)
        )
        met.append(target("cases lost or made twice", len(set(stored) ^ self.accepted.keys()), at_most=0))
        met.append(target("different scores among the same files", len(outcomes) - len(FORMS), at_most=0))
        return all(met)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_examples(Path(folder))
        print("cluster")
        with Cluster() as stack:
            parts = [*WORKERS, "triton", "gateway", "minio", "postgres", "redis", "wipe"]
            passed = Drill(stack, Path(folder, "class")).run(parts, 300)
        print("prepgrade serve")
        with OneMachine() as stack:
            passed &= Drill(stack, Path(folder, "class")).run(["gateway"] * 3, 60)
    sys.exit(not passed)
