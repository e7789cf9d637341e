//! Apart from the sink itself, because one binary cannot link two exported plugins.

allot_plugin_api::export_sink!(allot_history::History);
