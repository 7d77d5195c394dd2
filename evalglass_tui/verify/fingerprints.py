"""Which parts of today's project the run provably used."""

from evalglass_tui.model.checks import Notice
from evalglass_tui.model.config import Project
from evalglass_tui.rules.fingerprints import DIMENSIONS
from evalglass_tui.store.files import is_inside, real, repository_of
from evalglass_tui.store.sources import newer_sources
from evalglass_tui.verify.case import Case

# Claims rest on these. A change in the others only makes the run stale.
_NEEDED = ("metric_spec", "authority", "dataset", "policy")
_STALE = {
    "evaluator": "a metric names another evaluator than in this run",
    "config": "the run id, output folder, judge, a rubric or a lane has changed since this run",
    "baseline": "the baseline path has changed since this run",
}


def check_fingerprints(case: Case, no_config: str, written: float) -> None:
    project = case.project
    if missing := [name for name in DIMENSIONS if name not in case.run.dimensions]:
        case.add("fingerprint", "unconfirmed", f"the record has no fingerprint for {', '.join(missing)}")
    if project is None:
        case.add("config", "unconfirmed", f"thresholds, directions and authority are unknown: {no_config}")
        return
    for name in _NEEDED:
        stored, today = case.run.dimensions.get(name), project.digests.get(name)
        if case.proves(name):
            case.add("fingerprint", "ok", f"{name} is what {project.config_path.name} gives today", None, stored, today)
        elif today is None:
            case.add(
                "fingerprint", "unconfirmed", f"{name} cannot be rebuilt: {'; '.join(project.problems)}", None, stored
            )
        else:
            message = f"{name} ({DIMENSIONS[name]}) has been edited since this run"
            case.add("fingerprint", "unconfirmed", message, None, stored, today)
    if edited := [name for name in _NEEDED if name in project.digests and not case.proves(name)]:
        case.notice(f"{project.config_path.name} has been edited since this run ({', '.join(edited)})", stale=True)
    for name, message in _STALE.items():
        if name in project.digests and not case.proves(name):
            case.notice(message, stale=True)
    for path in newer_sources(project, written):
        case.notice(f"{path} is newer than this run", stale=True)
    for problem in project.problems:
        case.notice(problem)
    _notice_files_outside(case, project)
    if case.proves("metric_spec"):
        stored_metrics = {"metrics": [f"{m.metric} ({m.aggregation})" for m in case.card.metrics]}
        configured = {"metrics": [f"{m.name} ({m.aggregation})" for m in project.config.metrics]}
        case.compare("metric_list", None, stored_metrics, configured, "the scorecard holds every configured metric")


def _notice_files_outside(case: Case, project: Project) -> None:
    repository = repository_of(project.root)
    files = [case.location.path, *(project.root / source.path for source in project.config.sources)]
    for path in (*files, *filter(None, [project.baseline])):
        if not is_inside(path, repository):
            case.notices.append(Notice(f"{path} leads outside {repository}, to {real(path)}", leaves_repository=True))
