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

# Reviewed and refused. A name that is in neither list is refused too, but fails the tests.
denied:
  - add_comment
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
  - delete_branch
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
