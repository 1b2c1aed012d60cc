"""Controls, dialogs and panels that both workspaces use."""
