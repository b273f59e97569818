---
# What differs from site to site. Edit it here, or give it with -e.
dflash_awx_scm_url: "" # The project, as AWX reaches it: your clone of this repository, or your training repository.
dflash_awx_scm_credential: "" # The name of a Source Control credential, if that clone is private.
dflash_awx_machine_credential: "" # The name of the Machine credential that logs in to the hosts.
dflash_awx_extra_credentials: [] # Names of further ones for every template, such as Vault. An apply removes others.
dflash_awx_inventory_file: inventory/fleet/hosts.yml
dflash_awx_organization: Default
# These three are for a training repository as the project.
dflash_awx_checkout: "" # Its folder on this machine. The apply adds the playbooks that AWX needs there.
dflash_awx_collection_url: "" # This repository, as AWX reaches it. To pin a version, append a comma and a tag.
dflash_awx_galaxy_credentials: [] # Names. They replace the organization's, which needs one to install collections.
