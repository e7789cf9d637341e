# Makes the installed configuration of the example one.
1,/^$/c\
# yaml-language-server: $schema=/usr/share/allot/allot.schema.json\
#\
# Saving this file reloads it. `allot config check FILE` validates a file, and `allot config show`\
# prints what is in force. /usr/share/doc/allot/docs/configuration.md lists every key.\

s/^#admins:.*/admins: {groups: [allot-admin]}/
s/^#plugin_dir/plugin_dir/
/^sinks:/a\
  jsonl: {enabled: false}     # each event as a line of JSON\
  otlp: {enabled: false}      # to an OpenTelemetry collector
