---
- name: The typed cycle from builtin modules
  hosts: all
  gather_facts: false
  tasks:
    - name: Copy the code
      ansible.builtin.copy:
        src: "{{ deploy_src }}/"
        dest: /root/
        mode: preserve

    - name: Compile it
      ansible.builtin.command: python3 -m py_compile {{ job_name }}.py
      args:
        chdir: /root
      changed_when: false

    - name: Kill the old job
      ansible.builtin.command: pkill -9 -xf 'python3 {{ job_name }}.py'
      register: killed
      changed_when: killed.rc == 0
      failed_when: killed.rc > 1

    - name: Give it time to exit
      ansible.builtin.pause:
        seconds: 2

    - name: Remove its shards
      ansible.builtin.shell: rm -rf /dev/shm/{{ job_name }}_shard_* /root/{{ job_name }}.log
      changed_when: true

    - name: Look at the GPUs
      ansible.builtin.command: nvidia-smi -L
      changed_when: false

    - name: Start the new job
      ansible.builtin.shell: >-
        CUDA_VISIBLE_DEVICES={{ job_gpus }} nohup python3 {{ job_name }}.py >{{ job_name }}.log 2>&1 </dev/null &
      args:
        chdir: /root
      changed_when: true

    - name: Wait until it is ready
      ansible.builtin.wait_for:
        path: /root/{{ job_name }}.log
        search_regex: ready
        timeout: 60
