approved_by: security@example.com
reason: The support bot quotes the product's documentation.
launch: [demo-server, files]
version: 1.0.0

tools:
  read_file:
    risk: read
    pin: sha256:7718a6083a7c50af5a3f18383cbab31586d844fd77fc8d1c17506de18abc086f
    schema:
      type: object
      properties:
        path: {type: string, description: A file under /srv/docs}
      required: [path]
      additionalProperties: false
    fixtures:
      accept: [{path: /srv/docs/refunds.md}]
      reject: [{path: 7}]
    log_args: [path]
    labels: [private]

denied:
  - write_file

resources:
  - uri: file:///srv/docs/*.md
    risk: read
    groups: [triage]
    labels: [private]
