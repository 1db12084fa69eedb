"""What the clients that install plugins from a marketplace have in common."""

from typing import TYPE_CHECKING

from arc.clients.base import Client, Json, Step

if TYPE_CHECKING:
    from arc.clients.plugin import Plugin
    from arc.clients.program import Program

MARKETPLACE = "arc-workflow"
PLUGIN = f"arc@{MARKETPLACE}"


class MarketplaceClient(Client):
    install_verb = "install"
    uninstall_verb = "uninstall"
    upgrade_verbs: tuple[str, ...] = ("install",)

    def add_files(self, plugin: "Plugin") -> None:
        description = plugin.identity["description"]
        plugin.files[".claude-plugin/marketplace.json"] = {
            "name": MARKETPLACE,
            "description": description,
            "owner": plugin.credits["author"],
            "plugins": [{"name": "arc", "source": "./", "description": description}],
        }

    def adding(self, program: "Program", folder: str) -> list[Step]:
        marketplace = self._ours(program)
        # Each client has its own key for the source, and Copilot puts a label before it.
        if any(str(value).removeprefix("Local: ") == folder for value in marketplace.values()):
            return [program.step("plugin", verb, PLUGIN) for verb in self.upgrade_verbs]
        other_route = self.removing(program) if marketplace else []
        add = program.step("plugin", "marketplace", "add", folder)
        return [*other_route, add, program.step("plugin", self.install_verb, PLUGIN)]

    def removing(self, program: "Program") -> list[Step]:
        steps = []
        if self.find(program):
            steps.append(program.step("plugin", self.uninstall_verb, PLUGIN))
        if self._ours(program):
            steps.append(program.step("plugin", "marketplace", "remove", MARKETPLACE))
        return steps

    def marketplaces(self, program: "Program") -> list[Json]:
        return list(program.ask(["plugin", "marketplace", "list", "--json"]))

    def _ours(self, program: "Program") -> Json:
        return next((row for row in self.marketplaces(program) if row["name"] == MARKETPLACE), {})
