approved_by: security@example.com
reason: The support bot answers questions about issues and pull requests.
launch: [demo-server, github]
version: 1.0.0

tools:
  get_issue:
    risk: read
    pin: sha256:44a49e5d0740ba40e1a8cbe953b24c0010b9285872d05227a1db2fe0adbcad7f
    schema:
      type: object
      properties:
        repo: {type: string, description: owner/name}
        number: {type: integer, minimum: 1}
      required: [repo, number]
      additionalProperties: false
    fixtures:
      accept: [{repo: acme/web, number: 7}]
      reject: [{repo: acme/web}, {repo: acme/web, number: "7"}]
    log_args: [repo, number]
    labels: [untrusted] # anyone can write an issue

  list_prs:
    risk: read
    pin: sha256:a307f16039ca1eae67046373a2e0662d3e734cc18e830102661cda88f17e6eec
    schema:
      type: object
      properties:
        repo: {type: string, description: owner/name}
      required: [repo]
      additionalProperties: false
    fixtures:
      accept: [{repo: acme/web}]
      reject: [{}]
    log_args: [repo]

  # A comment is public, so it is a way out for private data.
  add_comment:
    risk: write
    groups: [triage]
    rate: 10/h
    pin: sha256:6ecab20140912f0465fb7cc974afb24db704ba6677e03ca13868387f941c07e3
    labels: [egress]
    write_key: required
    schema:
      type: object
      properties:
        body: {type: string}
        number: {type: integer}
        repo: {type: string, description: owner/name}
      required: [repo, number, body]
      additionalProperties: false
    fixtures:
      accept: [{repo: acme/web, number: 7, body: Fixed in the next release.}]
      reject:
        - {number: 7, repo: acme/web}
        - body: Fixed in the next release.
          number: 7
          repo: acme/web
          unreviewed: true

  # Destructive, so a person approves each call.
  delete_branch:
    risk: destructive
    groups: [triage]
    pin: sha256:426c2ced0adf7f48653553081447f329aac46f0d02e0119eb78fe0d9ef21da6f
    schema:
      type: object
      properties: {repo: {type: string, description: owner/name}}
      required: [repo]
      additionalProperties: false
    fixtures:
      accept: [{repo: acme/web}]
      reject: [{}, {repo: acme/web, unreviewed: true}]

# Reviewed and refused. A name that is in neither list is refused too, but fails the tests.
denied:
  - create_branch
  - create_deploy_key
  - create_gist
  - create_label
  - create_release
  - create_repo
  - create_secret
  - create_team
  - create_webhook
  - create_workflow
  - delete_deploy_key
  - delete_gist
  - delete_label
  - delete_release
  - delete_repo
  - delete_secret
  - delete_team
  - delete_webhook
  - delete_workflow
  - search_branch
  - search_deploy_key
  - search_gist
  - search_label
  - search_release
  - search_repo
  - search_secret
  - search_team
  - search_webhook
  - search_workflow
  - update_branch
  - update_deploy_key
  - update_gist
  - update_label
  - update_release
  - update_repo
  - update_secret
  - update_team
  - update_webhook
  - update_workflow

prompts:
  triage:
    risk: read
    groups: [triage]
    pin: sha256:bd34630414573b9ff5f807ec6429265cabe83c997adfcf1f930f2013a88b37be
