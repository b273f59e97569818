---
# AWX runs only playbooks of its project, so the training repository gets a short one for each template.
- name: Repository
  vars:
    __root: "{{ dflash_awx_checkout | expanduser | realpath }}"
    __requirements: "{{ __root }}/collections/requirements.yml"
    __playbooks: >-
      {{ controller_templates | map(attribute='playbook') | unique | select('in', __shipped) | list }}
    __shipped: >-
      {{ query('ansible.builtin.fileglob', playbook_dir ~ '/../playbooks/*.yml')
         | map('basename') | map('regex_replace', '^', 'playbooks/') | list + ['awx/pivot_as_approved.yml'] }}
  block:
    - name: Check the settings for a training repository
      ansible.builtin.assert:
        that: dflash_awx_collection_url | default('') | length > 0 and __root is directory
        fail_msg: Set dflash_awx_checkout to the training repository's folder, and set dflash_awx_collection_url.
        quiet: true

    - name: Make the folders
      ansible.builtin.file:
        path: "{{ __root }}/{{ item }}"
        state: directory
        mode: u+rwx
      loop: [awx, collections, playbooks]

    - name: Add the playbooks that are missing
      ansible.builtin.copy:
        dest: "{{ __root }}/{{ item }}"
        content: >-
          {{ lookup('ansible.builtin.file', playbook_dir ~ '/pivot_as_approved.yml', rstrip=false)
             | replace('../playbooks/pivot.yml', 'dflash.ops.pivot') if item.startswith('awx/')
             else [{'import_playbook': 'dflash.ops.' ~ item | basename | splitext | first}] | to_nice_yaml }}
        force: false
        mode: "0644"
      loop: "{{ __playbooks }}"
      register: __added

    - name: Add the list of collections, if it is missing
      ansible.builtin.copy:
        dest: "{{ __requirements }}"
        content: "{{ {'collections': [{'name': dflash_awx_collection_url, 'type': 'git'}]} | to_nice_yaml }}"
        force: false
        mode: "0644"
      register: __listed

    - name: Check that no template would run another playbook of that name
      ansible.builtin.assert:
        that: "'import_playbook: dflash.ops.' in lookup('ansible.builtin.file', __root ~ '/' ~ item)"
        fail_msg: "{{ __root }}/{{ item }} imports no playbook of dflash.ops. Rename it, and apply again."
        quiet: true
      loop: "{{ __playbooks }}"

    - name: Check that the list has this collection
      ansible.builtin.assert:
        that: dflash_awx_collection_url.split(',')[0] in lookup('ansible.builtin.file', __requirements)
        fail_msg: "Add {name: {{ dflash_awx_collection_url }}, type: git} to {{ __requirements }}."
        quiet: true

    - name: Check that AWX can have seen these files
      ansible.builtin.assert:
        that: __added is not changed and __listed is not changed
        fail_msg: Files were added to {{ __root }}. Commit and push them, and apply again.
        quiet: true
