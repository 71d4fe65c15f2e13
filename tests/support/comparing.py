"""Comparing our plans and states with OpenTofu's."""


def changes_in(plan):
    """What a JSON plan does to each instance. We withhold sensitive values, so those are blanked in both."""

    def blanked(value, secret):
        if secret is True or not isinstance(value, dict | list):
            return None if secret is True else value
        if isinstance(value, list):
            return [blanked(each, secret[index] if secret else None) for index, each in enumerate(value)]
        return {name: blanked(each, (secret or {}).get(name)) for name, each in value.items()}

    def paths(tree, path=()):
        if isinstance(tree, dict | list):
            return [
                each
                for step, child in (tree.items() if isinstance(tree, dict) else enumerate(tree))
                for each in paths(child, (*path, step))
            ]
        return [path] if tree is True else []

    return {
        each["address"]: {
            "provider": each["provider_name"],
            "actions": (change := each["change"])["actions"],
            "reason": each.get("action_reason"),
            "replace": change.get("replace_paths"),
            "after": blanked(change["after"], change["after_sensitive"]),
            "unknown": paths(change["after_unknown"]),
            "sensitive": paths(change["after_sensitive"]),
        }
        for each in plan.get("resource_changes", ())
        if each["mode"] == "managed"
    }


def assert_plans_are_equal(path, cli, tofu, *flags, env=None):
    cli(path, "plan", "-out=ours.plan", *flags, env=env).checked()
    tofu(path, "plan", "-out=theirs.plan", *flags, env=env)
    ours = changes_in(cli(path, "show", "-json", "ours.plan", env=env).json())
    assert ours == changes_in(tofu(path, "show", "-json", "theirs.plan", env=env).json())
    return ours


def hand_back(path, cli, tofu, *flags, env=None):
    """Give OpenTofu our state, and see that it plans no change."""
    exported = cli(path, "state", "export-terraform", "--format=state", *flags, env=env).checked()
    (path / "terraform.tfstate").write_text(exported.out)
    result = tofu(path, "plan", "-detailed-exitcode", *flags, env=env, check=False)
    assert result.code == 0, result.out + result.err + exported.err
