export const STARTER_FILE = "fumehood.yaml";
export const STARTER_SCHEMA_FILE = "fumehood.schema.json";

/** What `fumehood init` writes. It runs as it is. */
export const STARTER = `# yaml-language-server: $schema=./${STARTER_SCHEMA_FILE}
version: 1

# A list, or one line for /bin/sh. A command after -- takes its place.
command: [ls, -A]

# This folder appears at /workspace. Changes never reach the original.
workspace: .

# Programs from under your home, such as an npm that nvm installed.
tools: []

# No variable is inherited.
env: { CI: "true" }

# Fake secrets. The report says where each one was sent.
canaries: [EXAMPLE_TOKEN]

limits: { time: 10m, disk: 1GiB }

network:
  # sealed: none. observe: a fake internet that records everything. allow: only what is listed.
  mode: observe
#  allow: [api.example.com]

# In allow mode. The workload gets a placeholder, and only these hosts get your $API_KEY.
#secrets:
#  API_KEY: { hosts: [api.example.com] }
`;
