"""What the clients that install plugins from a marketplace have in common."""

from typing import TYPE_CHECKING

from arc.clients.base import Client, Command, Json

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
        plugin.add_hooks(self)

    def adding(self, program: "Program", folder: str) -> list[Command]:
        marketplace = self._ours(program)
        # Each client has its own key for the source, and Copilot puts a label before it.
        if any(str(value).removeprefix("Local: ") == folder for value in marketplace.values()):
            return [["plugin", verb, PLUGIN] for verb in self.upgrade_verbs]
        other_route = self.removing(program) if marketplace else []
        return [*other_route, ["plugin", "marketplace", "add", folder], ["plugin", self.install_verb, PLUGIN]]

    def removing(self, program: "Program") -> list[Command]:
        commands = []
        if self.find(program):
            commands.append(["plugin", self.uninstall_verb, PLUGIN])
        if self._ours(program):
            commands.append(["plugin", "marketplace", "remove", MARKETPLACE])
        return commands

    def marketplaces(self, program: "Program") -> list[Json]:
        return list(program.ask(["plugin", "marketplace", "list", "--json"]))

    def _ours(self, program: "Program") -> Json:
        return next((row for row in self.marketplaces(program) if row["name"] == MARKETPLACE), {})
