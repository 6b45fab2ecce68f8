tessera_add_folders()
