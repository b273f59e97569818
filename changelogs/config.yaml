---
title: dflash.ops
changes_file: changelog.yaml
changes_format: combined
changelog_filename_template: ../CHANGELOG.md
changelog_filename_version_depth: 0
changelog_nice_yaml: true
output_formats: [md]
keep_fragments: false
notesdir: fragments
prelude_section_name: release_summary
prelude_section_title: Release Summary
sanitize_changelog: true
use_fqcn: true
