"""The bundled offline agent: a real ACP process with no model behind it."""
